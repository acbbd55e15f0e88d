// Invoices is an HTTP service that lets one agent read and refund invoices, and asks Remit first.
// It goes with policies/billing; docs/enforcement/enforcement.md shows how to run it.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/remit-pdp/remit/pep"
)

func main() {
	server := flag.String("server", "127.0.0.1:7411", "Remit's gRPC address; the token comes from REMIT_TOKEN")
	grant := flag.String("grant", "", "the ID of the billing agent's grant")
	listen := flag.String("listen", "127.0.0.1:7420", "where to serve")
	flag.Parse()
	log.Fatal(run(*server, *grant, *listen))
}

func run(server, grant, listen string) error {
	remit, err := pep.Dial(pep.Config{Server: server, Token: os.Getenv("REMIT_TOKEN")})
	if err != nil {
		return err
	}
	defer remit.Close()
	agent := session{token: rand.Text(), agent: "billing", grantID: grant}
	service, err := newService(context.Background(), remit, agent)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Printf("Serving. As the agent, try:\n\n    curl http://%s/tools/refund -H 'Authorization: Bearer %s' -d '%s'\n\n",
		listener.Addr(), agent.token, `{"invoice_id":"INV-1","amount":20}`)
	return (&http.Server{Handler: service.routes(), ReadTimeout: 10 * time.Second}).Serve(listener)
}
