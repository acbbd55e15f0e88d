//go:build unix

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/remit-pdp/remit/internal/enforce/local"
)

const (
	idleBudgetMiB = 60
	// idleBudgetCores is the least that top shows as more than 0.0%.
	idleBudgetCores = 0.001
	// idleTurns lets the slowest background work come round at least once.
	idleTurns = 65
)

// idleRows watch the server that `remit setup` leaves running, after a session's calls have warmed it.
func idleRows(p *plan) {
	if !p.wants(idleMemory, idleCPU) {
		return
	}
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		p.lacks("/proc", idleMemory, idleCPU)
		return
	}
	data, send := p.startLaptop()
	for range 10 * p.rounds {
		must(0, send("PreToolUse"))
		must(0, send("PostToolUse"))
	}
	server := &process{must(os.FindProcess(local.Running(data).PID))}
	time.Sleep(p.turn)
	watched := idleTurns * p.turn
	before := server.exactCPUTime()
	time.Sleep(watched)
	used := server.exactCPUTime() - before
	p.set(idleCPU, used.Seconds()/watched.Seconds()/idleBudgetCores, fmt.Sprintf(" (%v in %v)", used.Round(100*time.Microsecond), watched))

	resident := regexp.MustCompile(`VmRSS:\s*(\d+)`).FindStringSubmatch(server.read("status"))[1]
	mib := must(strconv.ParseFloat(resident, 64)) / 1024
	p.set(idleMemory, mib/idleBudgetMiB, fmt.Sprintf(" (%.0f MiB, of which %.0f MiB is private)", mib, server.privateMiB()))
}

// exactCPUTime adds up the scheduler's account of each thread, since cpuTime counts in ticks of 10 ms.
func (s *process) exactCPUTime() (total time.Duration) {
	for _, file := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.Pid))) {
		nanoseconds, _, _ := strings.Cut(string(must(os.ReadFile(file))), " ")
		total += time.Duration(must(strconv.Atoi(nanoseconds)))
	}
	return total
}
