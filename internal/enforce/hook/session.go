package hook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/remit-pdp/remit/internal/value/privatefile"
)

// session is the folder in which the hook's processes, one for each event, keep what they know of a host's session:
//
//	sessions/DIGEST/run.json               a run
//	                lock                   held while run.json is changed, or a result is matched to its call
//	                KEY.RANDOM.committing  an openCall whose Commit has not been answered
//	                KEY.RANDOM.open        one that was allowed, and whose result has not come
//	                KEY.RANDOM.ENDING      one whose result has come, until Remit has recorded it
type session struct{ folder string }

const (
	sessionsFolder = "sessions"
	runFile        = "run.json"
	// Sessions are forgotten well after their runs have expired. One that is resumed even so finds its run on the server.
	keepSessions = 3 * runLifetime
)

func sessionIn(data string, host *Host, id string) session {
	return session{filepath.Join(data, sessionsFolder, digestOf(host.Name, id))}
}

// run is what is fixed for a session.
type run struct {
	Workspace string `json:"workspace"`
	Standing  string `json:"standing,omitempty"` // Server.Standing when the run was opened
	Grant     string `json:"grant,omitempty"`    // empty until the first call
	Agent     string `json:"agent,omitempty"`
	// Tainted says that the session's earlier run was tainted, and that this one has yet to be told.
	Tainted bool `json:"tainted,omitempty"`
}

// readRun returns the zero run for a new session.
func (s session) readRun() (r run, err error) {
	err = readJSON(filepath.Join(s.folder, runFile), &r)
	if errors.Is(err, fs.ErrNotExist) {
		return run{}, nil
	}
	return r, err
}

// lock waits until no other process of the session holds its lock.
func (s session) lock(ctx context.Context) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.folder, "lock"))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", lock.Path(), err), lock.Close())
	}
	return lock, nil
}

// changeRun lets one process at a time change the run, so that parallel calls agree on it.
func (s session) changeRun(ctx context.Context, change func(*run) error) (run, error) {
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return run{}, err
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return run{}, err
	}
	defer lock.Close()
	r, err := s.readRun()
	if err != nil {
		return run{}, err
	}
	before := r
	if err := change(&r); err != nil || r == before {
		return r, err
	}
	data, _ := json.Marshal(r) // Strings and booleans always encode.
	return r, privatefile.Write(filepath.Join(s.folder, runFile), data)
}

// forgetOldSessions does what it can. What it leaves is tried again when the next session begins.
func (s session) forgetOldSessions() {
	parent := filepath.Dir(s.folder)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keepSessions {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}

// openCall is a call that was committed, or is about to be, and has not been reported.
type openCall struct {
	DecisionID string `json:"decision_id"`
	AttemptID  string `json:"attempt_id"`
	Subagent   string `json:"subagent,omitempty"`
	InputKey   string `json:"input_key"`

	file string
}

// ending is what became of a call. It is the extension of the call's file and, but for the first three, the error code.
type ending string

const (
	committing  ending = "committing"
	stillOpen   ending = "open"
	succeeded   ending = "succeeded"
	toolFailed  ending = "tool_error"
	interrupted ending = "interrupted"
	noResult    ending = "no_result"
	neverRan    ending = "not_attempted"
)

func (c *openCall) ending() ending { return ending(strings.TrimPrefix(filepath.Ext(c.file), ".")) }

func (c *openCall) hasEnded() bool { return c.ending() != committing && c.ending() != stillOpen }

// end records the ending. Of several processes that end one call, only the first succeeds.
func (c *openCall) end(how ending) error {
	ended := strings.TrimSuffix(c.file, string(c.ending())) + string(how)
	if err := os.Rename(c.file, ended); err != nil {
		return err
	}
	c.file = ended
	return nil
}

// add does not wait for the disk. If a power cut loses the file, Remit marks the call unknown in its own time.
func (s session) add(key string, call *openCall) error {
	call.file = filepath.Join(s.folder, key+"."+rand.Text()+"."+string(committing))
	data, _ := json.Marshal(call) // Strings always encode.
	return os.WriteFile(call.file, data, 0o600)
}

// calls lists the calls that have a key, or all for "". It passes over a file that is half written or has just been taken.
func (s session) calls(key string) (calls []*openCall) {
	entries, _ := os.ReadDir(s.folder) // A session that has no folder has no calls.
	for _, entry := range entries {
		if strings.Count(entry.Name(), ".") != 2 || !strings.HasPrefix(entry.Name(), key) {
			continue
		}
		call := &openCall{file: filepath.Join(s.folder, entry.Name())}
		if readJSON(call.file, call) == nil {
			calls = append(calls, call)
		}
	}
	return calls
}

func readJSON(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", file, err)
	}
	return nil
}
