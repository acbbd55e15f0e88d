package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// GCPercent is the collector's target while the live heap is small. A decision's garbage is large beside that heap,
	// so Go's default would collect many times a second.
	GCPercent = 400
	// A large bundle must not cost five times its size, so the target falls to Go's default as the garbage that it
	// allows passes ampleGarbageBytes.
	ampleGarbageBytes = 128 << 20
	defaultGCPercent  = 100
)

// TuneCollector sets the process's collector for serving, now and after each collection. It yields to GOGC.
func TuneCollector() {
	if os.Getenv("GOGC") == "" {
		retune(struct{}{})
	}
}

func retune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercentFor(live[0].Value.Uint64()))
	// Nothing refers to this object, so the next collection finds it. It holds a pointer, which keeps it out of the
	// blocks that the allocator shares between tiny objects.
	runtime.AddCleanup(new(*byte), retune, struct{}{})
}

func gcPercentFor(liveBytes uint64) int {
	ample := 100 * ampleGarbageBytes / max(liveBytes, 1)
	return int(min(max(ample, defaultGCPercent), GCPercent))
}
