package run

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/cli/base"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/engine/auth"
	"github.com/remit-pdp/remit/internal/value/privatefile"
	"github.com/remit-pdp/remit/pdp"
)

// ensureAdminToken makes an admin key if the store has no key yet. It does not go by whether admin.token exists:
// each new replica, and each restart after the token was moved to a safe place, would then make one more admin.
func (c *ServeCmd) ensureAdminToken(ctx context.Context, logger *slog.Logger, engine *pdp.Engine) error {
	file := filepath.Join(c.Data, client.AdminTokenFile)
	existing, err := engine.ListKeys(ctx, &remitv1.ListKeysRequest{PageSize: 1})
	if err != nil {
		return err
	}
	if len(existing.GetKeys()) > 0 && !c.NewAdminToken {
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			logger.Info("the store has keys, so no admin token is made here; if all are lost, start once with --new-admin-token", "file", file)
		}
		return nil
	}
	admin := &remitv1.Credential{
		Name:    "admin",
		Tenants: []string{auth.AllTenants},
		Roles:   []remitv1.Role{remitv1.Role_ROLE_ADMIN},
	}
	made, err := engine.CreateKey(ctx, &remitv1.CreateKeyRequest{Credential: admin})
	if err != nil {
		return err
	}
	if err := privatefile.Write(file, []byte(made.GetToken()+"\n")); err != nil {
		return base.WithHint(err, "mend that, and start once with --new-admin-token")
	}
	logger.Info("wrote an admin key", "file", file, "key", made.GetKey().GetId())
	return nil
}

// announce writes the file from which the other commands learn where the server is. Withdraw removes it.
func announce(data string, local client.Local) (withdraw func(), err error) {
	file := filepath.Join(data, client.LocalFile)
	text, err := json.Marshal(local)
	if err != nil {
		return nil, err
	}
	withdraw = func() {
		// Replicas may share a data folder, so the file may be another server's by now.
		if current, _ := client.ReadLocal(data); current == local {
			_ = os.Remove(file)
		}
	}
	return withdraw, privatefile.Write(file, append(text, '\n'))
}
