package contract

import (
	"slices"

	"github.com/remit-pdp/remit/internal/value/amount"
	"github.com/remit-pdp/remit/internal/value/canon"
)

// Price is what a call costs in one unit: what From points to, or else Fixed.
type Price struct {
	Fixed amount.Amount
	From  canon.Pointer
}

// Prices returns the contract's cost, by unit.
func (c *Contract) Prices() map[string]Price {
	prices := make(map[string]Price, len(c.prices))
	for _, p := range c.prices {
		prices[p.unit] = Price{Fixed: p.fixed, From: p.from}
	}
	return prices
}

// ChecksFormats reports whether an argument must have the format that the schema gives it.
func (c *Contract) ChecksFormats() bool { return c.checksFormats }

// DefaultPlaces returns, in order, where in the input schema the defaults stand that are filled in.
func (c *Contract) DefaultPlaces() []string {
	places := make([]string, len(c.schema.defaults))
	for i, at := range c.schema.defaults {
		places[i] = at.String()
	}
	slices.Sort(places)
	return slices.Compact(places)
}
