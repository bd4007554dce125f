package document

import (
	"slices"

	"github.com/evalloop/evalloop/schema"
)

const typeKey = "type"

// Member declares one key of an Object. Required and Optional create it.
type Member struct {
	key      string
	required bool
	read     func(*schema.Reader, schema.Field)
}

// Optional declares a key that may be absent. If the key is present, target receives the result of read.
func Optional[T any](key string, target *T, read ValueReader[T]) Member {
	return Member{key: key, read: func(r *schema.Reader, f schema.Field) { *target = read(r, f) }}
}

// Required declares a key that must be present. target receives the result of read.
func Required[T any](key string, target *T, read ValueReader[T]) Member {
	member := Optional(key, target, read)
	member.required = true
	return member
}

// Object is the JSON object of one judge or harness, as ParseTyped passes it to the parser of its type.
type Object struct {
	reader *schema.Reader
	field  schema.Field
	common []Member
}

// Read reads members, and reports missing, unknown and invalid keys. A parser must call it exactly once.
func (o *Object) Read(members ...Member) {
	members = slices.Concat(o.common, members)
	var requiredKeys, optionalKeys []string
	for _, member := range members {
		if member.required {
			requiredKeys = append(requiredKeys, member.key)
		} else {
			optionalKeys = append(optionalKeys, member.key)
		}
	}

	o.field.ForEachMember(requiredKeys, func(f schema.Field) {
		index := slices.IndexFunc(members, func(member Member) bool { return member.key == f.Key })
		if index >= 0 {
			members[index].read(o.reader, f)
		} else if f.Key != typeKey {
			ReportUnknownKey(o.reader, slices.Concat(requiredKeys, optionalKeys)...)
		}
	})
}

// HasProblems reports whether any problem has been recorded.
func (o *Object) HasProblems() bool { return len(o.reader.Problems) > 0 }

// AddProblem records a problem at key. Use it after Read, for rules that involve several members.
func (o *Object) AddProblem(key, format string, args ...any) {
	o.reader.Problems.Add(key, format, args...)
}
