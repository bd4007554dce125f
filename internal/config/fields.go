package config

import (
	"maps"
	"reflect"
)

// collectFieldsByKey returns the fields of the struct section by their YAML keys, with inlined structs flattened.
func collectFieldsByKey(section reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range section.Fields() {
		switch tag := field.Tag.Get("yaml"); tag {
		case ",inline":
			maps.Copy(fields, collectFieldsByKey(value))
		case "", "-":
		default:
			fields[tag] = value
		}
	}
	return fields
}
