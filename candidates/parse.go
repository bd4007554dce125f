package candidates

import (
	"time"

	"github.com/evalloop/evalloop/schema"
)

// Parse decodes and validates a document. The error is a schema.Problems that lists every problem.
// generatedAt may be at most schema.MaxClockSkew after now.
func Parse(data []byte, now time.Time) (*Candidates, error) {
	return readDocument(schema.OpenDocument(data, schema.Candidates, now))
}

// ParseText parses and validates text, which is already UTF-8, as Parse does.
func ParseText(text string, now time.Time) (*Candidates, error) {
	return readDocument(schema.OpenDocumentText(text, schema.Candidates, now))
}

// UnmarshalJSON calls Parse with the current time.
func (c *Candidates) UnmarshalJSON(data []byte) error {
	document, err := Parse(data, time.Now())
	if err == nil {
		*c = *document
	}
	return err
}

func readDocument(reader *schema.Reader, root schema.Field, openErr error) (*Candidates, error) {
	if openErr != nil {
		return nil, openErr
	}

	document := &Candidates{}
	root.ForEachMember([]string{"source", "generatedAt", "models"}, func(field schema.Field) {
		switch field.Key {
		case "schema":
		case "source":
			document.Source = field.ReadName()
		case "generatedAt":
			document.GeneratedAt = field.ReadDate()
		case "models":
			document.Models = readModels(reader, field)
		default:
			field.StoreInExtra(&document.Extra)
		}
	})
	if err := reader.Problems.Err(); err != nil {
		return nil, err
	}
	return document, nil
}

func readModels(reader *schema.Reader, list schema.Field) []Model {
	var models []Model
	firstIndexes := map[Key]int{}
	list.ForEachElement(func(entry schema.Field) {
		model := readModel(entry)
		key := model.Key()
		if firstIndex, seen := firstIndexes[key]; seen && model.ID != "" {
			reader.AddProblem("duplicates model %s at provider %s from models[%d]; list all its roles in one entry",
				model.ID, model.Provider, firstIndex)
		} else {
			firstIndexes[key] = len(models)
		}
		models = append(models, model)
	})
	return models
}

func readModel(entry schema.Field) (model Model) {
	entry.ForEachMember([]string{"id", "provider", "roles"}, func(field schema.Field) {
		switch field.Key {
		case "id":
			model.ID = field.ReadName()
		case "provider":
			model.Provider = field.ReadName()
		case "alias":
			model.Alias = field.ReadOptionalName()
		case "roles":
			field.ForEachElement(func(role schema.Field) { model.Roles = append(model.Roles, role.ReadName()) })
		default:
			field.StoreInExtra(&model.Extra)
		}
	})
	return model
}
