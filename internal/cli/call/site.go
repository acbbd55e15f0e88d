package call

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	remitv1 "github.com/remit-pdp/remit/gen/remit/v1"
	"github.com/remit-pdp/remit/internal/client"
	"github.com/remit-pdp/remit/internal/enforce/site"
	"github.com/remit-pdp/remit/internal/rule/contract"
	"github.com/remit-pdp/remit/internal/value/canon"
	"github.com/remit-pdp/remit/internal/value/diag"
)

func startSurvey(folder string) (*site.Survey, error) {
	workspace, err := filepath.Abs(folder)
	if err == nil {
		workspace, err = filepath.EvalSymlinks(workspace)
	}
	if err != nil {
		return nil, fmt.Errorf("--workspace: %w", err)
	}
	home, _ := os.UserHomeDir() // Without one, ~ is unknown.
	return site.New(workspace, home), nil
}

// surveySite looks at this machine as an enforcement point that works in a folder would.
func surveySite(ctx context.Context, api *client.Client, call *remitv1.Call, folder string) (*remitv1.Site, error) {
	survey, err := startSurvey(folder)
	if err != nil {
		return nil, err
	}
	listed, err := listTools(ctx, api, call)
	if err != nil {
		return nil, err
	}
	arguments, _ := canon.Parse(call.ArgumentsJson) // The server says what is wrong with them.
	for _, tool := range listed.Tools {
		if tool.Name != call.Tool {
			continue
		}
		for _, parsed := range contract.Parse(tool.Name+".json", []byte(tool.ContractJson), &diag.List{}) {
			survey.AddCall(parsed, arguments)
		}
	}
	return survey.Message(), nil
}
