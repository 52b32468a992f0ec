// Package sealed lets a public type carry a value that only this module can reach.
// Package shuffle drives an engine's steps through it, so those can change without
// breaking a released API.
package sealed

// A Box is embedded under an unexported name. It adds no exported field or method.
type Box[T any] struct{ value T }

// New returns a box that holds value.
func New[T any](value T) Box[T] { return Box[T]{value} }

func (b Box[T]) open() T { return b.value }

// Open returns the value in the box that holder embeds.
func Open[T any](holder interface{ open() T }) T { return holder.open() }
