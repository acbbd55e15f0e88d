package hook

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func TestAllowedCallIsCommittedAndThenReported(t *testing.T) {
	forEachHost(t, func(d *desk) {
		must(0, os.Symlink(".env", d.project+"/link"))
		d.expectRefusal("Secrets are off limits", d.shell("ls && cat link"))
		d.expectRefusal("command is required", d.shell(""))
		call := d.shell("ls")
		d.expectSilence(beforeCall, call)
		d.expectCalls("shell")
		d.expectSilence(afterCall, call)
		d.expectSilence(afterCall, call)
		d.expectCalls("shell succeeded")
	})
}

func TestFailuresAreReportedAsSuch(t *testing.T) {
	d := newDesk(t, ClaudeCode)
	for _, interrupt := range []bool{false, true} {
		call := d.shell("ls")
		d.expectSilence(beforeCall, call)
		d.expectSilence(afterFailure, call, object{"is_interrupt": interrupt})
	}
	d.Host = Gemini
	d.expectSilence(beforeCall, d.shell("ls"))
	d.expectSilence(afterCall, d.shell("ls"), object{"tool_response": object{"error": object{"message": "no"}}})
	d.expectCalls("shell failed tool_error", "shell failed tool_error", "shell failed interrupted")
}

func TestParallelCallsShareOneRunAndEachGetsItsResult(t *testing.T) {
	forEachHost(t, func(d *desk) {
		var group sync.WaitGroup
		for range 10 {
			group.Go(func() {
				call := d.shell("ls")
				before, after := d.send(beforeCall, call), d.send(afterCall, call)
				if before != (Answer{}) || after != (Answer{}) {
					d.Errorf("the answers were %+v and %+v", before, after)
				}
			})
		}
		group.Wait()
		calls := d.remit.Calls(d.run().Grant)
		for _, call := range calls {
			if call.GetOutcome() != remitv1.Outcome_OUTCOME_SUCCEEDED || len(calls) != 10 {
				d.Fatalf("the run's calls are %v", calls)
			}
		}
	})
}

func TestAResultIsNotGivenToAnIdenticalCallThatIsStillBeingCommitted(t *testing.T) {
	d := newDesk(t, Gemini)
	call := d.shell("ls")
	d.expectSilence(beforeCall, call)
	session := sessionIn(d.Data, d.Host, d.session)
	key, _, _ := strings.Cut(filepath.Base(session.calls("")[0].file), ".")
	for range 20 {
		must(0, session.add(key, &openCall{DecisionID: "not yet committed"}))
	}
	d.expectSilence(afterCall, call)
	d.expectCalls("shell succeeded")
	if left := len(session.calls(key)); left != 20 {
		t.Errorf("%d of the 20 other calls are left", left)
	}
}

func TestCallWithNoResultIsClosedWhenItsOwnTurnEnds(t *testing.T) {
	d := newDesk(t, ClaudeCode)
	const closed = "shell failed no_result"
	for _, agent := range []string{"", "a", "b"} {
		d.expectSilence(beforeCall, d.shell("ls"), object{"agent_id": agent})
	}
	d.expectSilence(turnEnd)
	d.expectCalls(closed, "shell", "shell")
	d.expectSilence(turnEnd, object{"agent_id": "a"})
	d.expectCalls(closed, closed, "shell")
	d.expectSilence(beforeCall, d.shell("ls"))
	d.expectSilence(turnStart)
	d.expectCalls(closed, closed, closed, "shell")
	d.expectSilence(sessionEnd)
	d.expectCalls(closed, closed, closed, closed)
}

func TestReportThatFailedIsSentWhenTheTurnEnds(t *testing.T) {
	d := newDesk(t, Codex)
	call := d.shell("ls")
	d.expectSilence(beforeCall, call)
	d.Connect = func(context.Context) (*Server, error) { return nil, errors.New("it is down") }
	for _, at := range []moment{afterCall, turnEnd} {
		if answer := d.send(at, call); answer.Code != 1 || answer.Stdout != "" {
			t.Errorf("a failure after the call should only warn, but gave %+v", answer)
		}
	}
	d.Connect = d.connect
	d.expectSilence(turnEnd)
	d.expectCalls("shell succeeded")
}

// lossy applies each Commit, and loses the answers to the first few.
type lossy struct {
	remitv1.DecisionServiceClient
	left *int
}

func (l lossy) Commit(ctx context.Context, request *remitv1.CommitRequest, _ ...grpc.CallOption) (*remitv1.CommitResponse, error) {
	response, err := l.DecisionServiceClient.Commit(ctx, request)
	*l.left--
	if *l.left >= 0 {
		return nil, status.Error(codes.Unavailable, "the answer was lost")
	}
	return response, err
}

func TestCommitWhoseAnswerIsLostIsChargedOnceOrGivenBack(t *testing.T) {
	d := newDesk(t, Codex)
	left := 1
	d.Connect = func(ctx context.Context) (*Server, error) {
		server, err := d.connect(ctx)
		server.API.Decisions = lossy{server.API.Decisions, &left}
		return server, err
	}
	d.expectSilence(beforeCall, d.shell("ls"))
	left = 100
	d.expectRefusal("the answer was lost", d.shell("ls"))
	d.expectSilence(turnEnd)
	d.expectCalls("shell failed no_result", "shell not_attempted")
}

func TestEveryFailureBeforeACallIsARefusal(t *testing.T) {
	forEachHost(t, func(d *desk) {
		d.expectSilence(beforeCall, d.shell("ls"))
		d.expectRefusal("names no tool")
		d.expectRefusal("absolute path", d.shell("ls"), object{"cwd": "shop"})
		d.expectRefusal("another machine", d.shell("ls"), object{"tool_target_is_remote": true})
		d.Connect = func(context.Context) (*Server, error) { panic("a bug") }
		d.expectRefusal("a bug", d.shell("ls"))
		d.Connect = d.connect
		d.put(sessionIn(d.Data, d.Host, d.session).folder+"/"+runFile, "{")
		d.expectRefusal("run.json is damaged", d.shell("ls"))
		d.Timeout = 100 * time.Millisecond
		d.Connect = func(context.Context) (*Server, error) {
			<-d.Context().Done()
			return nil, errors.New("stuck")
		}
		d.expectRefusal("remit status", d.shell("ls"))
	})
}

func TestInputThatIsNoEventIsRefused(t *testing.T) {
	silent, _ := io.Pipe()
	defer silent.Close()
	config := Config{Host: Gemini, Timeout: 100 * time.Millisecond}
	inputs := []io.Reader{silent}
	for _, text := range []string{"", "{", "[]", "null", `{"hook_event_name":"BeforeTool"}`, `{"session_id":1}`,
		`{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Bash"}`} {
		inputs = append(inputs, strings.NewReader(text))
	}
	for i, input := range inputs {
		if answer := Run(t.Context(), config, input); answer.Code != 2 || answer.Stderr == "" || answer.Stdout != "" {
			t.Errorf("input %d was answered with %+v", i, answer)
		}
	}
	config.Timeout = time.Minute
	if answer := Run(t.Context(), config, strings.NewReader(`{"hook_event_name":"Notification","session_id":"s"}`)); answer != (Answer{}) {
		t.Errorf("an event about no call was answered with %+v", answer)
	}
}

func TestInstalledCommandSurvivesTheShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("this test needs sh")
	}
	const folder = `/it's a "$(folder)"`
	for _, host := range Hosts {
		for _, entry := range host.Entries("echo", "--data", folder) {
			output := must(exec.Command("sh", "-c", entry.Handler.Command).Output())
			if string(output) != "hook "+host.Name+" --data "+folder+"\n" {
				t.Errorf("%s ran %s", entry.Handler.Command, output)
			}
		}
	}
}
