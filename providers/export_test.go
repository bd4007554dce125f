package providers

import (
	"testing"

	"github.com/evalloop/evalloop/providers/internal/adapter"
)

// RegisterType adds providerType under name to providerTypes until the end of the test.
func RegisterType(t *testing.T, name string, providerType adapter.Type) {
	providerTypes[name] = providerType
	t.Cleanup(func() { delete(providerTypes, name) })
}

// RegisterFormat adds format to formats until the end of the test.
func RegisterFormat(t *testing.T, format Format) {
	formats = append(formats, format)
	t.Cleanup(func() { formats = formats[:len(formats)-1] })
}
