package state

import (
	"context"
	"fmt"
	"iter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/audit"
	"github.com/remit-pdp/remit/internal/engine/bundle"
	"github.com/remit-pdp/remit/internal/engine/secret"
	"github.com/remit-pdp/remit/internal/gen/record"
	"github.com/remit-pdp/remit/internal/value/fault"
	"github.com/remit-pdp/remit/pdp/internal/convert"
	"github.com/remit-pdp/remit/store"
)

const (
	// folderActor is who the log says activated a bundle that was read from the folder.
	folderActor = "remit:folder"
	// partRetention is how long a part of a bundle waits for its push.
	partRetention = time.Hour
)

// BundleTooLarge is the error for a bundle that the store cannot hold.
func BundleTooLarge() error {
	return fault.New(codes.ResourceExhausted, "BUNDLE_TOO_LARGE", "the bundle is over the limit of %d MiB in all", store.MaxValueSize>>20)
}

// BundleFiles returns the files of a bundle, or nil if no bundle with that digest was ever active.
func (s *Store) BundleFiles(ctx context.Context, digest string) (files bundle.Files, err error) {
	err = s.View(ctx, Scope{NoBundle: true}, func(snap *Snapshot) error {
		files = load[record.Bundle](snap, store.System, join(bundlePrefix, digest)).GetFiles()
		return nil
	})
	return files, err
}

// Bundles reads which bundles have been active.
type Bundles struct{ s *Snapshot }

// Bundles returns the snapshot's bundles.
func (s *Snapshot) Bundles() Bundles { return Bundles{s} }

// ActiveDigest is empty in a new store.
func (b Bundles) ActiveDigest() string { return b.s.systemRecord().GetBundleDigest() }

// FolderDigest names the bundle that was last read from the folder.
func (b Bundles) FolderDigest() string { return b.s.systemRecord().GetFolderDigest() }

// Activations yields the times that a bundle became the active one, newest first, each with its position.
func (b Bundles) Activations(after string) iter.Seq2[string, *remitv1.BundleActivation] {
	from := listing{space: store.System, prefix: activationPrefix, after: after, newestFirst: true}
	return func(yield func(string, *remitv1.BundleActivation) bool) {
		for position, stored := range listRecords[record.Activation](b.s, from) {
			activation := &remitv1.BundleActivation{
				Version:     numberIn([]byte(position)),
				Digest:      stored.Digest,
				Time:        convert.Timestamp(stored.Time),
				ActivatedBy: stored.ActivatedBy,
				Note:        stored.Note,
			}
			if !yield(position, activation) {
				return
			}
		}
	}
}

// LastActivation is nil in a new store.
func (b Bundles) LastActivation() *remitv1.BundleActivation {
	for _, activation := range b.Activations("") {
		return activation
	}
	return nil
}

// Replaced returns the digest of the bundle that was active before an activation, or "" for the first.
func (b Bundles) Replaced(activation *remitv1.BundleActivation) string {
	key := withNumber([]byte(activationPrefix), activation.Version-1)
	return load[record.Activation](b.s, store.System, key).GetDigest()
}

// Part returns an uploaded part of a bundle, or nil.
func (b Bundles) Part(id string) *record.BundlePart {
	return load[record.BundlePart](b.s, store.Shared, join(partPrefix, id))
}

// BundleWriter changes which bundle is active.
type BundleWriter struct {
	Bundles
	w *Writer
}

// Bundles returns the writer's bundles.
func (w *Writer) Bundles() BundleWriter { return BundleWriter{w.Snapshot.Bundles(), w} }

// FollowFolder activates the bundle that was read from the folder, if the folder has changed since it was last read.
// So a restart does not undo a push.
func (b BundleWriter) FollowFolder(read *bundle.Bundle) {
	if b.FolderDigest() == read.Digest {
		return
	}
	b.Activate(read, folderActor, "")
	b.w.ChangeSystem(func(system *record.System) { system.FolderDigest = read.Digest })
}

// Activate makes next the active bundle. The first bundle also gives a new store its epoch and its secret.
func (b BundleWriter) Activate(next *bundle.Bundle, actor, note string) {
	w := b.w
	previous := b.ActiveDigest()
	if previous == next.Digest {
		return
	}
	files := &record.Bundle{Files: next.Files}
	if proto.Size(files) > store.MaxValueSize {
		w.Fail(BundleTooLarge())
		return
	}
	w.noteLimits(next.Settings.Limits)
	w.ChangeSystem(func(system *record.System) {
		system.BundleDigest = next.Digest
		system.BundleChanges++
		if len(system.Secrets) == 0 {
			system.Epoch = secret.NewEpoch()
			system.Secrets = []*record.Secret{secret.NewSecret(nil, w.Now)}
		}
	})
	version := b.LastActivation().GetVersion() + 1
	activation := &record.Activation{Digest: next.Digest, Time: w.Now, ActivatedBy: actor, Note: note}
	w.save(store.System, join(bundlePrefix, next.Digest), files)
	w.save(store.System, withNumber(join(activationPrefix), version), activation)
	w.Log(&audit.Entry{
		Kind:         audit.BundleActivated,
		Actor:        actor,
		BundleDigest: next.Digest,
		Note:         note,
		Change:       fmt.Sprintf(`{"previous":%q}`, previous),
	})
}

// SavePart keeps a part of a bundle for an hour.
func (b BundleWriter) SavePart(id string, part *record.BundlePart) {
	key := join(partPrefix, id)
	b.w.save(store.Shared, key, part)
	b.w.reschedule(store.Shared, key, never, b.w.After(partRetention))
}
