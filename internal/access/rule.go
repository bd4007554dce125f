// Package access implements authentication and authorization: roles, route rules,
// tokens and the token file, session tickets, and TLS certificates.
package access

import (
	"fmt"
	"slices"
	"strings"
)

// Role determines what a token may do.
type Role string

// The roles. docs/access.md says what each may do.
const (
	Application Role = "application"
	Router      Role = "router"
	Collector   Role = "collector"
	Evaluator   Role = "evaluator"
	Analyst     Role = "analyst"
	Admin       Role = "admin"
)

// Roles lists every role.
var Roles = []Role{Application, Router, Collector, Evaluator, Analyst, Admin}

// DefaultTenant is the tenant with access to deployment-wide resources: the routers, live data and SQL.
const DefaultTenant = "default"

// Rule lists the roles that may call a route. No role is implied, not even Admin. The zero Rule is invalid.
type Rule struct {
	// Public needs no token.
	Public bool
	// AnyTenantRoles are for routes whose handlers isolate tenants.
	AnyTenantRoles []Role
	// DefaultTenantRoles are for routes that read or change the whole deployment.
	DefaultTenantRoles []Role
}

// The rules that routes share.
var (
	// Public is for routes that expose no data: probes, API descriptions and the console's static files.
	Public        = Rule{Public: true}
	Authenticated = Rule{AnyTenantRoles: Roles}

	CallModels = Rule{AnyTenantRoles: []Role{Application}, DefaultTenantRoles: []Role{Admin}}
	// ReadLive covers the routers' state, live data, SQL and metrics.
	ReadLive     = Rule{DefaultTenantRoles: []Role{Analyst, Admin}}
	SendAttempts = Rule{DefaultTenantRoles: []Role{Router, Admin}}
	// Operate is for routes that change the deployment or identify its callers.
	Operate = Rule{DefaultTenantRoles: []Role{Admin}}

	// ReadRegistry includes the collector, which copies scores for SQL.
	ReadRegistry = Rule{AnyTenantRoles: []Role{Router, Collector, Evaluator, Analyst, Admin}}
	// ReadEvaluations covers prompts and answers, which a router does not need.
	ReadEvaluations = Rule{AnyTenantRoles: []Role{Evaluator, Analyst, Admin}}
	// Evaluate changes a tenant's registry. A handler that writes a source also calls Token.AuthorizeWrite.
	Evaluate       = Rule{AnyTenantRoles: []Role{Evaluator, Admin}}
	PushScorecards = Rule{AnyTenantRoles: []Role{Evaluator, Admin}, DefaultTenantRoles: []Role{Collector}}
	PushCandidates = Rule{AnyTenantRoles: []Role{Router, Evaluator, Admin}}
)

// IsZero reports whether the rule authorizes no caller.
func (r *Rule) IsZero() bool {
	return !r.Public && len(r.AnyTenantRoles)+len(r.DefaultTenantRoles) == 0
}

// Authorize returns an error if token may not call the route.
func (r *Rule) Authorize(token *Token) error {
	hasDefaultTenantRole := slices.Contains(r.DefaultTenantRoles, token.Role)
	switch {
	case r.Public, slices.Contains(r.AnyTenantRoles, token.Role), hasDefaultTenantRole && token.Tenant == DefaultTenant:
		return nil
	case hasDefaultTenantRole:
		return fmt.Errorf("this route requires the tenant %q, but the token's tenant is %q", DefaultTenant, token.Tenant)
	}
	allowedRoles := slices.Concat(r.AnyTenantRoles, r.DefaultTenantRoles)
	return fmt.Errorf("the token's role is %s, but this route requires %s", token.Role, formatRoles(allowedRoles))
}

func formatRoles(roles []Role) string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
