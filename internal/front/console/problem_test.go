package console

import (
	"log/slog"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/remit-pdp/remit/internal/value/fault"
)

func TestNoPartOfAnErrorOfTheAPIIsShown(t *testing.T) {
	v := &visit{Console: &Console{logger: slog.New(slog.DiscardHandler)}, r: httptest.NewRequest("GET", "/", nil)}
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		for _, cause := range append(slices.Collect(maps.Keys(byCause)), "NEW_CAUSE") {
			for _, field := range append(slices.Collect(maps.Keys(byField)), "new_field") {
				told := v.explain(fault.Field(code, cause, field, "the programmer's words")).Text
				if strings.Contains(told, "programmer") || strings.ContainsAny(told, "_:") || !strings.HasSuffix(told, ".") {
					t.Fatalf("%s %s %s is told as %q", code, cause, field, told)
				}
			}
		}
	}
}
