package main

import (
	"time"

	"github.com/alecthomas/kong"

	"github.com/remit-pdp/remit/internal/client"
)

// remote is embedded by every command that talks to a server.
type remote struct {
	Data           string        `group:"remote" env:"REMIT_DATA" default:".remit" placeholder:"DIR" help:"The local server's data folder, used if there is no --server. Default: .remit."`
	Server         string        `group:"remote" env:"REMIT_SERVER" placeholder:"HOST:PORT" help:"The server's gRPC address."`
	Token          string        `group:"remote" env:"REMIT_TOKEN" placeholder:"TOKEN" help:"A Remit key or an OIDC token."`
	TokenFile      string        `group:"remote" env:"REMIT_TOKEN_FILE" placeholder:"FILE" help:"A file that holds the token."`
	TLSCA          string        `group:"remote" env:"REMIT_TLS_CA" name:"tls-ca" placeholder:"FILE" help:"Use TLS, and trust only these PEM certificates."`
	TLSServerName  string        `group:"remote" env:"REMIT_TLS_SERVER_NAME" name:"tls-server-name" placeholder:"NAME" help:"The name in the server's certificate, if not its host."`
	Insecure       bool          `group:"remote" env:"REMIT_INSECURE" help:"Connect without TLS even off loopback."`
	RequestTimeout time.Duration `group:"remote" env:"REMIT_REQUEST_TIMEOUT" default:"30s" help:"How long to wait for each answer."`
}

func (r *remote) connection() *remote { return r }

func (r *remote) dial() (*client.Client, error) {
	return client.Dial(client.Options{
		Data: r.Data, Server: r.Server, Token: r.Token, TokenFile: r.TokenFile,
		CAFile: r.TLSCA, ServerName: r.TLSServerName, Insecure: r.Insecure, Timeout: r.RequestTimeout,
	})
}

// remoteOf returns the flags that a command or one of its parents embeds, or nil.
func remoteOf(command *kong.Node) *remote {
	for node := command; node != nil; node = node.Parent {
		if flags, ok := node.Target.Addr().Interface().(interface{ connection() *remote }); ok {
			return flags.connection()
		}
	}
	return nil
}
