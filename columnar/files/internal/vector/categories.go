package vector

import (
	"encoding/json"

	"github.com/apache/arrow/go/v15/arrow"
)

// categoriesKey names the field property that takes the order of an ordered
// dictionary's values through a merge, which sees only decoded values.
const categoriesKey = "shufflebench:categories"

// HasCategories reports whether t is an ordered dictionary of strings or
// binaries, the only kind whose order readers of Parquet restore.
func HasCategories(t arrow.DataType) bool {
	dictionary, ok := t.(*arrow.DictionaryType)
	width, flat := WidthOf(t)
	return ok && dictionary.Ordered && flat && width == Variable
}

// WithCategories returns field with the values of its dictionary, in order.
func WithCategories(field arrow.Field, categories Vector) arrow.Field {
	var values [][]byte
	for i := range categories.Len() {
		if !categories.IsNull(i) {
			values = append(values, categories.At(i))
		}
	}
	encoded, _ := json.Marshal(values) // cannot fail for bytes
	properties := field.Metadata.ToMap()
	properties[categoriesKey] = string(encoded)
	field.Metadata = arrow.MetadataFrom(properties)
	return field
}

// CutCategories undoes WithCategories. For a field without, there are none.
func CutCategories(field arrow.Field) (arrow.Field, Vector) {
	categories, properties := New(Variable, 0), field.Metadata.ToMap()
	var values [][]byte
	if json.Unmarshal([]byte(properties[categoriesKey]), &values) == nil && HasCategories(field.Type) {
		for _, value := range values {
			categories.Append(value)
		}
	}
	delete(properties, categoriesKey)
	field.Metadata = arrow.MetadataFrom(properties)
	return field, categories
}
