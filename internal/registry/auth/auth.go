// Package auth authorizes a caller's operations on sources, and a tenant's use of configured endpoints.
package auth

import (
	"slices"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
)

// Caller is the authenticated principal of a request.
type Caller struct {
	Tenant string
	// Token is access.Anonymous if the registry has no token file.
	Token *access.Token
}

// Authorize returns an errdefs.Forbidden error unless the caller's role satisfies rule.
func (c Caller) Authorize(rule access.Rule) error {
	return wrapForbiddenError(rule.Authorize(c.Token))
}

// AuthorizeWrite returns an errdefs.Forbidden error unless the caller may store documents of source.
func (c Caller) AuthorizeWrite(source string) error {
	return wrapForbiddenError(c.Token.AuthorizeWrite(source))
}

// AuthorizeOptionalSource authorizes a write like AuthorizeWrite, for a run or an item whose source may be empty.
func (c Caller) AuthorizeOptionalSource(source string) error {
	if source == "" {
		return nil
	}
	return c.AuthorizeWrite(source)
}

// AuthorizeLabel returns an errdefs.Forbidden error unless the caller may gate and label versions of source.
func (c Caller) AuthorizeLabel(source string) error {
	return wrapForbiddenError(c.Token.AuthorizeLabel(source))
}

func wrapForbiddenError(err error) error {
	if err == nil {
		return nil
	}
	return errdefs.New(errdefs.Forbidden, "%v", err)
}

// TenantPolicy decides which tenants may use a target, trace source, webhook or router token from the config.
type TenantPolicy struct {
	// HasTokens is false if the registry has no token file, in which case any caller can act as any tenant.
	HasTokens bool
}

// IsAllowed reports whether tenant may use a config entry whose "tenants" setting is allowedTenants.
func (p TenantPolicy) IsAllowed(tenant string, allowedTenants []string) bool {
	if len(allowedTenants) > 0 {
		return slices.Contains(allowedTenants, tenant)
	}
	return tenant == access.DefaultTenant || !p.HasTokens
}
