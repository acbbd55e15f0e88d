package console

import (
	"net/http"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
)

func (v *visit) profilesPage() error {
	if !v.me.Watcher() {
		return refusal(http.StatusForbidden, "Profiles are for operators and auditors.")
	}
	request := &remitv1.ListProfilesRequest{Search: v.query("q")}
	profiles, err := readPage(v, "profiles", v.admin.ListProfiles, request, (*remitv1.ListProfilesResponse).GetProfiles)
	if err != nil {
		return err
	}
	return v.show("profiles", "Profiles", profiles)
}
