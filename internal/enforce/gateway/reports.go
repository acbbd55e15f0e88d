package gateway

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

const (
	maxKeptReports     = 10_000
	maxKeptResultBytes = 32 << 20 // past it, a report is kept without its result
	resendEvery        = time.Second
	resendTimeout      = 10 * time.Second
)

// reports is a connection to Remit that keeps each Report which gets no answer, and sends it until one comes.
// A Report is safe to repeat.
type reports struct {
	*client.Client
	log   *slog.Logger
	files reportFiles
	late  sync.WaitGroup // the reports that their agents did not wait for

	mu          sync.Mutex
	kept        map[string]*remitv1.ReportRequest // by the name of its file
	resultBytes int
}

// newReports takes over what earlier gateways left in the folder.
func newReports(api *client.Client, folder string, log *slog.Logger) *reports {
	r := &reports{Client: api, log: log, files: newReportFiles(folder, api.Target()), kept: map[string]*remitv1.ReportRequest{}}
	for report := range r.files.all() {
		r.remember(report)
	}
	return r
}

func (r *reports) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	report, isReport := request.(*remitv1.ReportRequest)
	if !isReport {
		return r.Client.Invoke(ctx, method, request, reply, options...)
	}
	if mayBeLate(ctx, report) && r.sendLate(report) {
		return nil
	}
	err := r.Client.Invoke(ctx, method, request, reply, options...)
	if mayWorkLater(err) {
		r.keep(report)
	} else if err == nil {
		r.forget(report)
	}
	return err
}

func mayWorkLater(err error) bool {
	switch grpcstatus.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Internal, codes.Unknown, codes.ResourceExhausted:
		return true
	}
	return false
}

func (r *reports) keep(report *remitv1.ReportRequest) {
	kept := r.remember(report)
	if kept == nil {
		return
	}
	r.log.Warn("a call's report is kept until Remit answers", "decision", report.GetDecisionId())
	err := r.files.write(kept)
	if err != nil {
		r.log.Error("a kept report will be lost if the gateway stops", "decision", report.GetDecisionId(), "error", err)
	}
}

// remember returns what it has added, or nil if the report is kept already or there is no room.
func (r *reports) remember(report *remitv1.ReportRequest) *remitv1.ReportRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := reportName(report)
	if r.kept[name] != nil {
		return nil
	}
	if len(r.kept) >= maxKeptReports {
		r.log.Error("a call's report is not kept, since too many are waiting", "decision", report.GetDecisionId())
		return nil
	}
	report = proto.CloneOf(report)
	if r.resultBytes+len(report.GetResultJson()) > maxKeptResultBytes {
		report.ResultJson = ""
	}
	r.kept[name] = report
	r.resultBytes += len(report.GetResultJson())
	return report
}

// stopSending reports whether the report was kept.
func (r *reports) stopSending(report *remitv1.ReportRequest) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := reportName(report)
	kept := r.kept[name]
	r.resultBytes -= len(kept.GetResultJson())
	delete(r.kept, name)
	return kept != nil
}

func (r *reports) forget(report *remitv1.ReportRequest) {
	if r.stopSending(report) {
		r.files.remove(report)
	}
}

// resend runs until the context ends.
func (r *reports) resend(ctx context.Context) {
	for {
		r.sendKept(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(resendEvery):
		}
	}
}

func (r *reports) sendKept(ctx context.Context) {
	r.mu.Lock()
	waiting := maps.Clone(r.kept)
	r.mu.Unlock()
	for _, report := range waiting {
		err := r.send(ctx, report)
		switch code := grpcstatus.Code(err); {
		case mayWorkLater(err):
			r.ResetConnectBackoff() // Otherwise gRPC waits up to two minutes before it connects again.
			return
		case err == nil:
			r.forget(report)
		case code == codes.NotFound || code == codes.PermissionDenied || code == codes.Unauthenticated:
			// It may be the report of a gateway with another key, so its file stays.
			r.log.Warn("Remit does not take a kept report from this gateway", "decision", report.GetDecisionId(), "error", err)
			r.stopSending(report)
		default:
			r.log.Error("Remit refused a kept report", "decision", report.GetDecisionId(), "error", err)
			r.forget(report)
		}
	}
}

// send leaves out a result that Remit refuses, so that the outcome is recorded regardless.
func (r *reports) send(ctx context.Context, report *remitv1.ReportRequest) error {
	ctx, cancel := context.WithTimeout(ctx, resendTimeout)
	defer cancel()
	_, err := r.Decisions.Report(ctx, report)
	if grpcstatus.Code(err) == codes.InvalidArgument && report.GetResultJson() != "" {
		report = proto.CloneOf(report)
		report.ResultJson = ""
		_, err = r.Decisions.Report(ctx, report)
	}
	return err
}
