package state

import (
	"iter"
	"slices"
	"strings"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/engine/notify"
	"github.com/remit-pdp/remit/internal/value/ident"
	"github.com/remit-pdp/remit/pdp/internal/convert"
)

// Notice is a notice that has yet to be stored.
type Notice struct {
	*remitv1.Notice
	Channel string // that gets it beside those which take its kind; may be empty
}

// Channels lists the named channel and those that take notices of a kind.
func (s *Snapshot) Channels(kind remitv1.NoticeKind, named string) (channels []string) {
	event := strings.ToLower(strings.TrimPrefix(kind.String(), "NOTICE_KIND_"))
	for name, channel := range s.Bundle.Settings.Channels {
		if name == named || slices.Contains(channel.Events, event) {
			channels = append(channels, name)
		}
	}
	slices.Sort(channels)
	return channels
}

// Notices yields the tenant's notices, newest first. A notice's position is the serial of its ID.
func (s *Snapshot) Notices(after string) iter.Seq2[string, *remitv1.Notice] {
	if after != "" {
		after = string(ident.Notice) + "_" + string(s.Tenant) + "_" + after
	}
	return func(yield func(string, *remitv1.Notice) bool) {
		s.Fail(notify.Scan(s.tx, string(s.Tenant), after, func(notice *remitv1.Notice) (bool, error) {
			return yield(ident.SerialOf(notice.Id), notice), nil
		}))
	}
}

// Notice returns nil if the tenant keeps none with this ID.
func (s *Snapshot) Notice(id string) *remitv1.Notice {
	notice, err := notify.Get(s.tx, string(s.Tenant), id)
	s.Fail(err)
	return notice
}

// Notify stores a notice and queues it for its channels, together with the change that causes it.
func (w *Writer) Notify(notice Notice) {
	notice.Id = ident.New(ident.Notice, string(w.Tenant), w.Time())
	notice.Tenant = string(w.Tenant)
	notice.Time = convert.Timestamp(w.Now)
	notice.Channels = w.Channels(notice.Kind, notice.Channel)
	if w.mayWrite(w.Tenant) {
		w.Fail(w.store.options.Courier.Put(w.tx, notice.Notice))
	}
	if noticed := w.store.options.Noticed; noticed != nil {
		noticed(notice.Tenant, notice.Id)
	}
}
