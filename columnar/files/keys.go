package files

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// A key is a key column and its table.
type key struct {
	*column
	source *Source
}

func (s *Source) key(name string) key {
	return key{s.columns[slices.IndexFunc(s.columns, func(c *column) bool { return c.field.Name == name })], s}
}

func (k key) String() string { return fmt.Sprintf("key %q of %s", k.field.Name, k.source.path) }

// agree settles the types of a pair of keys. Two stated types are left for the join to
// compare or refuse, but it sees no annotations, so those are compared here.
func agree(a, b key) (err error) {
	switch {
	case a.field.Type.ID() != arrow.NULL && b.field.Type.ID() != arrow.NULL && !sameMeaning(a.field, b.field):
		return fmt.Errorf("%s is %s and %s is %s, whose values cannot be compared: convert one to the other's type",
			a, describe(a.field), b, describe(b.field))
	case a.texts != nil && b.texts != nil:
		agreeOnText(a, b)
	case a.texts != nil:
		err = a.follow(b)
	case b.texts != nil:
		err = b.follow(a)
	}
	a.adaptInt96(b)
	b.adaptInt96(a)
	return err
}

func agreeOnText(a, b key) {
	for _, pair := range [][2]key{{a, b}, {b, a}} {
		k, other := pair[0], pair[1]
		if k.source.folders(k.column) != nil && isNumber(other.field.Type) && k.dropZeros() {
			return
		}
	}
	common := text.Type(slices.Concat(a.texts, b.texts), false)
	if a.source.confusion(a.column, common) != "" || b.source.confusion(b.column, common) != "" {
		common = arrow.BinaryTypes.String
	}
	if common.ID() == arrow.STRING {
		a.noteBecomingText(b)
		b.noteBecomingText(a)
	}
	a.field.Type, b.field.Type = common, common
}

func isNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID())
}

// follow gives a key written as text a type that can meet other's stated type.
func (k key) follow(other key) error {
	stated := vector.ValueType(other.field.Type)
	_, isText := stated.(arrow.BinaryDataType)
	switch own := k.field.Type.ID(); {
	case stated.ID() == arrow.NULL:
	case isText || stated.ID() == arrow.FIXED_SIZE_BINARY:
		k.field.Type = arrow.BinaryTypes.String
	case isNumber(stated) && k.dropZeros():
	case own == arrow.STRING:
		return fmt.Errorf("%s is text%s, but %s is %s: correct such values, or store both keys as text",
			k, k.whyText(), other, stated)
	case arrow.IsDecimal(stated.ID()):
		k.field.Type = text.Type(k.texts, true)
	case own == arrow.FLOAT64 && stated.ID() == arrow.FLOAT32: // 0.1 is another number in each
		k.field.Type = stated
	}
	if confused := k.source.confusion(k.column, k.field.Type); confused != "" {
		return fmt.Errorf("%s has %s, the type of %s: store both keys as text", k, confused, other)
	}
	return nil
}

// dropZeros makes integers of a key that is text only for its leading zeros, such as
// month=01, and reports whether it did. It does not if two values could become one:
// folders are held against each other, and in a file all values must be equally long.
func (k key) dropZeros() bool {
	digits, equallyLong := text.AllDigits(k.texts)
	if k.field.Type.ID() != arrow.STRING || !digits {
		return false
	}
	if len(k.source.folders(k.column)) == len(k.texts) {
		if k.confused = k.source.confusion(k.column, arrow.PrimitiveTypes.Int64); k.confused != "" {
			return false
		}
	} else if !equallyLong {
		return false
	}
	k.field.Type = arrow.PrimitiveTypes.Int64
	return true
}

// adaptInt96 gives INT96 timestamps the zone of the other key, since Spark writes them in
// UTC, and a unit in which the other's years fit too.
func (k key) adaptInt96(other key) {
	theirs, ok := vector.ValueType(other.field.Type).(*arrow.TimestampType)
	if !ok || k.int96 == (int96Column{}) {
		return
	}
	t := k.field.Type.(*arrow.TimestampType) // made for this column alone
	if k.int96.microseconds && theirs.Unit < arrow.Nanosecond {
		t.Unit = arrow.Microsecond
	}
	if k.int96.anyZone && theirs.TimeZone != "" {
		t.TimeZone = "UTC"
		k.source.notef("%s: key %q is INT96, which has no zone, and is read as UTC to meet %s",
			k.source.path, k.field.Name, other)
	}
}

func (k key) whyText() string {
	if k.confused != "" {
		return " because of " + k.confused
	}
	for i, values := range k.texts {
		switch misfit, _ := values.Misfit(); {
		case misfit.Value == "":
		case k.source.parts[i].path == k.source.path:
			return fmt.Sprintf(" because of %s", misfit)
		default:
			return fmt.Sprintf(" because of %s in %s", misfit, k.source.parts[i].path)
		}
	}
	return ""
}

func (k key) noteBecomingText(other key) {
	if own := k.field.Type.ID(); own != arrow.STRING && own != arrow.NULL {
		k.source.notef("%s: key %q is compared as text, not as %s, since %s is %s%s",
			k.source.path, k.field.Name, k.field.Type, other, other.field.Type, other.whyText())
	}
}
