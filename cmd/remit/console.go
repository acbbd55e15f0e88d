package main

import (
	"context"
	"errors"
	"time"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
)

type consoleCmd struct{ remote }

func (*consoleCmd) Help() string {
	return `Only the link goes to standard output. Whoever opens it first is signed in as the key's holder. To approve, use a key that stands for a user.

	remit console
	remit console --token-file olga.token`
}

func (*consoleCmd) Run(ctx context.Context, out *printer, api *client.Client) error {
	caller, err := api.Admin.GetCaller(ctx, &remitv1.GetCallerRequest{})
	if err != nil {
		return err
	}
	link, err := remitv1.NewSessionServiceClient(api).CreateLink(ctx, &remitv1.CreateLinkRequest{})
	if err != nil {
		return err
	} else if link.Url == "" {
		return errors.New("the server has no console")
	}
	return out.result(link, func() {
		out.notef("this link signs in %s, once, within %s\n", caller.Credential.GetName(), spanText(time.Until(link.ExpiresAt.AsTime())))
		if caller.Credential.GetUser() == nil {
			out.notef("hint: it cannot approve; for that, pass a key from `remit keys create NAME --user USER`\n")
		}
		out.printf("%s\n", link.Url)
	})
}
