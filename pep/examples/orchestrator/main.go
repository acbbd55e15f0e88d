// Orchestrator hands a task to three sub-agents that work at once and share one budget of model
// tokens. It goes with the bundle beside it; docs/enforcement/enforcement.md shows how to run it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/remit-pdp/remit/pep"
)

func main() {
	server := flag.String("server", "127.0.0.1:7411", "Remit's gRPC address; the token comes from REMIT_TOKEN")
	tenant := flag.String("tenant", "acme", "the tenant")
	label := flag.String("grant", "report", "the label of the orchestrator's grant")
	flag.Parse()
	if err := run(context.Background(), *server, *tenant, *label); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, server, tenant, label string) error {
	remit, err := pep.Dial(pep.Config{Server: server, Token: os.Getenv("REMIT_TOKEN")})
	if err != nil {
		return err
	}
	defer remit.Close()
	team, err := orchestrate(ctx, remit, tenant, label, offlineModel)
	for _, member := range team {
		fmt.Printf("%-10s  %2d answers  %5d tokens  %s\n", member.name, member.answers, member.tokens, member.stopped)
	}
	return err
}

// offlineModel keeps the example free to run. Put your provider's client in its place.
func offlineModel(_ context.Context, prompt string, maxTokens int) (answer string, tokens int, err error) {
	time.Sleep(20 * time.Millisecond)
	answer = strings.Repeat("word ", maxTokens/3)
	return answer, countTokens(prompt) + countTokens(answer), nil
}
