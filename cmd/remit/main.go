// Command remit is Remit's one binary: the server, the policy author's tools, and a client of the API.
package main

import (
	"os"

	"github.com/remit-pdp/remit/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
