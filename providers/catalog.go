package providers

import (
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/catalog"
)

type (
	// ModelLister is a Provider that has a model catalog. Every built-in provider implements it.
	ModelLister = api.ModelLister
	// Model is a catalog entry.
	Model = api.Model
	// Price is a model's price in USD.
	Price = api.Price
	// Tristate is a boolean that a catalog may omit.
	Tristate = api.Tristate
)

// The Tristate values.
const (
	Unknown = api.Unknown
	Yes     = api.Yes
	No      = api.No
)

// NormalizeLab returns lab in the spelling of Model.Lab.
func NormalizeLab(lab string) string { return catalog.NormalizeLab(lab) }

// InferLab returns the lab that a model id names or implies, or "".
func InferLab(id string) string { return catalog.InferLab(id) }
