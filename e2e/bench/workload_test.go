//go:build unix

package bench

import (
	"fmt"
	"math/rand/v2"
)

// Every server gets the same rules, and one forbid covers all tools: the account is frozen.
//
// Half of the tools are plain. Each has a permit: the agent has the tool's role, and the amount is under the tool's limit.
//
// The others have policies like the shipped ones. The permit asks that the agent is in the tool's team, that the method is
// in a set, and that the amount is under the limit. A forbid matches the memo against three patterns.

// shape is the size of the rules and the data.
type shape struct{ tools, resources, runs int }

const (
	toolsPerRole = 10
	frozenEvery  = 20
)

var allowedMethods = []string{"ach", "card", "wire"}

func (s shape) roles() int { return s.tools / toolsPerRole }

func toolName(tool int) string { return fmt.Sprint("tool_", tool) }

// roleName also names the team of the role's agents.
func roleName(role int) string { return fmt.Sprint("role_", role) }

func accountName(account int) string { return fmt.Sprint("ACC-", account) }

func limitOf(tool int) int { return 500 + tool%500 }

func isPlain(tool int) bool { return tool%2 == 0 }

func frozen(account int) bool { return account%frozenEvery == 0 }

// question is one request, and the right answer.
type question struct {
	run, role, tool, account, amount int
	method, memo                     string
	allowed                          bool
}

// dealer draws each question afresh, so that no cache holds them. All dealers of one shape draw the same sequence.
type dealer struct {
	shape
	random *rand.Rand
}

func (s shape) dealer() dealer { return dealer{s, rand.New(rand.NewPCG(3, 4))} }

// mixed draws questions of which a fifth are denied.
func (d dealer) mixed(n int) []question {
	questions := make([]question, n)
	for i := range questions {
		questions[i] = d.allowedIn(d.roles())
		if i%5 == 0 {
			d.spoil(&questions[i])
		}
	}
	return questions
}

// ofFirstRole draws allowed questions for runs that all have role 0.
func (d dealer) ofFirstRole(n int) []question {
	questions := make([]question, n)
	for i := range questions {
		questions[i] = d.allowedIn(1)
	}
	return questions
}

func (d dealer) allowedIn(roles int) question {
	run := d.random.IntN(d.runs)
	role := run % roles
	return question{
		run:     run,
		role:    role,
		tool:    role*toolsPerRole + d.random.IntN(toolsPerRole),
		account: d.random.IntN(d.resources/frozenEvery)*frozenEvery + 1 + d.random.IntN(frozenEvery-1),
		amount:  1 + d.random.IntN(499),
		method:  allowedMethods[d.random.IntN(len(allowedMethods))],
		memo:    fmt.Sprint("monthly settlement ", d.random.IntN(1_000_000)),
		allowed: true,
	}
}

// spoil changes one thing, so that the question is denied.
func (d dealer) spoil(q *question) {
	q.allowed = false
	ways := 5
	if isPlain(q.tool) {
		ways = 3
	}
	switch d.random.IntN(ways) {
	case 0:
		q.tool = (q.tool + toolsPerRole) % d.tools
	case 1:
		q.amount += limitOf(q.tool)
	case 2:
		q.account -= q.account % frozenEvery
	case 3:
		q.method = "cash"
	case 4:
		q.memo = "one gift card for the " + q.memo
	}
}

func (q question) check(server string, allowed bool) error {
	if allowed != q.allowed {
		return fmt.Errorf("%s answered %v to %+v", server, allowed, q)
	}
	return nil
}

func (q question) arguments() string {
	return fmt.Sprintf(`{"account":%q,"amount":%d,"method":%q,"memo":%q}`, accountName(q.account), q.amount, q.method, q.memo)
}
