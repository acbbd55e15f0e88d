package server

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestCollectorAllowsLessGarbageBesideALargeHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	reaches := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			runtime.GC()
			metrics.Read(percent)
			if percent[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the target is %d%%, want %d%%", percent[0].Value.Uint64(), want)
	}
	TuneCollector()
	large := make([]byte, ampleGarbageBytes)
	reaches(defaultGCPercent)
	runtime.KeepAlive(large)
	reaches(GCPercent)
}
