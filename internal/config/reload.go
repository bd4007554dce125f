package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// routerRestartKeys are the router keys that a reload does not apply. Changing router.name would switch
// to new, empty spend ledgers.
var routerRestartKeys = []string{"router.listen", "router.url", "router.name", "router.standalone"}

// FindRestartKeys returns the keys that differ between c and next, and whose change requires a restart.
func (c Config) FindRestartKeys(next Config) []string {
	isReloadable := func(key string) bool {
		switch section, _, _ := strings.Cut(key, "."); section {
		case "router":
			return !slices.Contains(routerRestartKeys, key)
		case "tls":
			return c.Certificates.CanReplaceWith(next.Certificates)
		}
		return false
	}
	return slices.DeleteFunc(findChangedKeys(reflect.ValueOf(c), reflect.ValueOf(next), ""), isReloadable)
}

// MergeReloaded returns next with the values of routerRestartKeys taken from r.
func (r Router) MergeReloaded(next Router) Router {
	next.Address = r.Address
	next.Name = r.Name
	next.Standalone = r.Standalone
	return next
}

// findChangedKeys returns the sorted paths of the non-struct values that differ.
func findChangedKeys(current, next reflect.Value, path string) (keys []string) {
	if current.Kind() != reflect.Struct {
		if reflect.DeepEqual(current.Interface(), next.Interface()) {
			return nil
		}
		return []string{path}
	}
	currentFields := collectFieldsByKey(current)
	nextFields := collectFieldsByKey(next)
	for _, key := range slices.Sorted(maps.Keys(currentFields)) {
		keys = append(keys, findChangedKeys(currentFields[key], nextFields[key], joinPath(path, key))...)
	}
	return keys
}
