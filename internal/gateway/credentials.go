package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/remit-pdp/remit/internal/diag"
)

// Value is text that is given in place, or a secret in a file or a variable. At most one field is set.
type Value struct{ Text, File, Variable string }

// read reads a file each time, so that a rotated secret is picked up.
func (v Value) read() (string, error) {
	text, source := os.Getenv(v.Variable), "the variable "+v.Variable
	switch {
	case v.File != "":
		data, err := os.ReadFile(v.File)
		if err != nil {
			return "", err
		}
		text, source = string(diag.Clean(data)), v.File
	case v.Variable == "":
		return v.Text, nil
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fmt.Errorf("%s holds no secret", source)
	}
	return text, nil
}

// maxRemembered bounds the secrets that a link masks, as they are rotated. The oldest go first.
const maxRemembered = 64

// credentials are what one link shows its upstream. It remembers each, to mask it in what comes back.
type credentials struct {
	spec      *Upstream
	exchanged oauth2.TokenSource // nil without an exchange

	mu   sync.Mutex
	used []string
}

func newCredentials(spec *Upstream, agentToken string) *credentials {
	c := &credentials{spec: spec}
	if spec.Exchange != nil {
		c.remember(agentToken)
		c.exchanged = oauth2.ReuseTokenSource(nil, exchange{c, agentToken})
	}
	return c
}

func (c *credentials) remember(secret string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.used, secret); i >= 0 {
		c.used = slices.Delete(c.used, i, i+1)
	}
	c.used = append(c.used[max(0, len(c.used)+1-maxRemembered):], secret)
}

func (c *credentials) known() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.used)
}

func (c *credentials) read(v Value) (string, error) {
	text, err := v.read()
	if err == nil && v.File+v.Variable != "" {
		c.remember(text)
	}
	return text, err
}

// environment is never nil, which to a command would mean all of the gateway's.
func (c *credentials) environment() ([]string, error) {
	environment := []string{}
	for _, name := range c.spec.PassEnv {
		if value, set := os.LookupEnv(name); set {
			environment = append(environment, name+"="+value)
		}
	}
	for name, value := range c.spec.Env {
		text, err := c.read(value)
		if err != nil {
			return nil, fmt.Errorf("for its variable %s: %w", name, err)
		}
		environment = append(environment, name+"="+text)
	}
	return environment, nil
}

func (c *credentials) headers() (http.Header, error) {
	headers := http.Header{}
	for name, value := range c.spec.Headers {
		text, err := c.read(value)
		if err != nil {
			return nil, fmt.Errorf("for its header %s: %w", name, err)
		}
		headers.Set(name, text)
	}
	token, err := c.bearer()
	if token != "" {
		headers.Set("Authorization", "Bearer "+token)
	}
	return headers, err
}

func (c *credentials) bearer() (string, error) {
	if c.exchanged == nil {
		return c.read(c.spec.Token)
	}
	token, err := c.exchanged.Token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

// delivery goes with one tools/call to the HTTP transport.
type delivery struct {
	receipt    string
	tried      atomic.Bool
	turnedAway atomic.Bool // it is certain that the tool never had the call
}

type deliveryKey struct{}

func withDelivery(ctx context.Context, d *delivery) context.Context {
	return context.WithValue(ctx, deliveryKey{}, d)
}

// pooled keeps enough connections for the calls that run at once.
var pooled = func() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return transport
}()

// A redirect would take a credential, or a call, somewhere that nobody configured.
func refuseRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (c *credentials) httpClient() *http.Client {
	return &http.Client{Transport: c, CheckRedirect: refuseRedirects}
}

// RoundTrip adds the credentials. Only the first request of a call can show that it was turned away.
func (c *credentials) RoundTrip(request *http.Request) (*http.Response, error) {
	call, _ := request.Context().Value(deliveryKey{}).(*delivery)
	if call == nil {
		call = &delivery{}
	}
	first := !call.tried.Swap(true)
	headers, err := c.headers()
	if err != nil {
		call.turnedAway.Store(first)
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	if call.receipt != "" {
		headers.Set("Authorization", "Bearer "+call.receipt)
	}
	request = request.Clone(request.Context())
	for name, values := range headers {
		request.Header[name] = values
	}
	response, err := pooled.RoundTrip(request)
	if first && turnedAway(response, err) {
		call.turnedAway.Store(true)
	}
	return response, err
}

func turnedAway(response *http.Response, err error) bool {
	if err != nil {
		failed, ok := errors.AsType[*net.OpError](err)
		return ok && failed.Op == "dial"
	}
	return slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, response.StatusCode)
}

const (
	accessTokenType = "urn:ietf:params:oauth:token-type:access_token"
	exchangeTimeout = 10 * time.Second
	unstatedLife    = time.Minute
)

// exchange trades an agent's token for one that only the upstream accepts (RFC 8693).
type exchange struct {
	*credentials
	agentToken string
}

func (e exchange) Token() (*oauth2.Token, error) {
	spec := e.spec.Exchange
	secret, err := e.read(spec.ClientSecret)
	if err != nil {
		return nil, fmt.Errorf("for the token exchange: %w", err)
	}
	form := url.Values{
		"grant_type":    {"urn:ietf:params:oauth:grant-type:token-exchange"},
		"subject_token": {e.agentToken}, "subject_token_type": {accessTokenType}, "requested_token_type": {accessTokenType},
	}
	if spec.Audience != "" {
		form.Set("audience", spec.Audience)
	} else {
		form.Set("resource", e.spec.URL)
	}
	asking := clientcredentials.Config{ClientID: spec.ClientID, ClientSecret: secret, TokenURL: spec.TokenURL, Scopes: spec.Scopes, EndpointParams: form}
	client := &http.Client{Transport: pooled, CheckRedirect: refuseRedirects, Timeout: exchangeTimeout}
	token, err := asking.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own text quotes the whole response.
		return nil, fmt.Errorf("the token exchange was refused: %s %s", refused.Response.Status, refused.ErrorCode)
	} else if err != nil {
		return nil, fmt.Errorf("the token exchange failed: %w", err)
	}
	if token.AccessToken == e.agentToken {
		return nil, errors.New("the token exchange returned the agent's own token")
	}
	if token.Expiry.IsZero() {
		token.Expiry = time.Now().Add(unstatedLife)
	}
	e.remember(token.AccessToken)
	return token, nil
}
