package parquetfile

import (
	"encoding/base64"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/schema"

	"github.com/shufflebench/shufflebench/columnar/files/internal/arrowfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

const (
	// arrowSchemaKey names the footer property in which Arrow-based writers
	// keep what Parquet's types cannot say: zones, dictionaries, durations.
	arrowSchemaKey = "ARROW:schema"
	// annotationKey names the field property that carries a Parquet logical
	// type with no Arrow v15 counterpart from the input to the output.
	annotationKey = "PARQUET:logical_type"
)

var annotations = map[string]schema.LogicalType{
	"uuid":     schema.UUIDLogicalType{},
	"json":     schema.JSONLogicalType{},
	"interval": schema.IntervalLogicalType{},
}

var timeUnits = map[schema.TimeUnitType]arrow.TimeUnit{
	schema.TimeUnitMillis: arrow.Millisecond,
	schema.TimeUnitMicros: arrow.Microsecond,
	schema.TimeUnitNanos:  arrow.Nanosecond,
}

// An annotationFault is why a column's logical type was not understood.
type annotationFault uint8

const (
	// A newerAnnotation is of no known kind. The format has readers take the physical type then.
	newerAnnotation annotationFault = iota + 1
	// An unusableAnnotation is of a known kind, such as a timestamp, with a unit, width or
	// physical type that is not.
	unusableAnnotation
)

// isUsable reports whether Arrow can make a leaf, and flatType can give it a type.
func isUsable(makeLeaf func() (*schema.PrimitiveNode, error)) (usable bool) {
	defer func() { usable = recover() == nil && usable }()
	node, err := makeLeaf()
	return err == nil && flatType(node) != nil
}

// Annotation returns the name of a logical type that field's Arrow type does not
// show, such as "uuid", or "".
func Annotation(field arrow.Field) string {
	name, _ := field.Metadata.GetValue(annotationKey)
	return name
}

// UnknownAnnotation is the Annotation of a column whose logical type is newer than this program.
const UnknownAnnotation = "unknown"

func (f *File) mapFields() {
	root, original := f.footer.Schema.Root(), f.originalFields()
	leaf := 0
	for i := range root.NumFields() {
		node := root.Field(i)
		field := arrow.Field{Name: node.Name(), Type: nestedType(node), Nullable: true}
		if primitive, ok := node.(*schema.PrimitiveNode); ok && node.RepetitionType() != parquet.Repetitions.Repeated {
			field.Type, field.Metadata = flatType(primitive), annotationOf(primitive)
			if f.stripped[leaf] == newerAnnotation {
				field.Metadata = arrow.NewMetadata([]string{annotationKey}, []string{UnknownAnnotation})
			}
			if f.stripped[leaf] == unusableAnnotation {
				field.Type = &vector.UnknownType{
					Description: primitive.PhysicalType().String() + " with an annotation that is not understood",
				}
			} else if len(original) == root.NumFields() && original[i].Name == field.Name {
				field = restore(field, original[i])
			}
		}
		f.fields, f.leaves = append(f.fields, field), append(f.leaves, leaf)
		leaf += countLeaves(node)
	}
}

func countLeaves(node schema.Node) int {
	group, ok := node.(*schema.GroupNode)
	if !ok {
		return 1
	}
	leaves := 0
	for i := range group.NumFields() {
		leaves += countLeaves(group.Field(i))
	}
	return leaves
}

// nestedType tells only the kind of nesting, which is all that a refusal needs.
func nestedType(node schema.Node) arrow.DataType {
	switch {
	case node.ConvertedType() == schema.ConvertedTypes.Map:
		return arrow.MapOf(arrow.Null, arrow.Null)
	case node.ConvertedType() == schema.ConvertedTypes.List, node.RepetitionType() == parquet.Repetitions.Repeated:
		return arrow.ListOf(arrow.Null)
	}
	return arrow.StructOf()
}

// flatType returns nil for an integer of no known width.
func flatType(node *schema.PrimitiveNode) arrow.DataType {
	switch logical := node.LogicalType().(type) {
	case schema.NullLogicalType:
		return arrow.Null
	case schema.StringLogicalType, schema.EnumLogicalType, schema.JSONLogicalType:
		return arrow.BinaryTypes.String
	case schema.DateLogicalType:
		return arrow.FixedWidthTypes.Date32
	case schema.Float16LogicalType:
		return arrow.FixedWidthTypes.Float16
	case *schema.IntLogicalType:
		return arrowfile.IntegerType(int32(logical.BitWidth()), logical.IsSigned())
	case *schema.DecimalLogicalType:
		if logical.Precision() > decimal128.MaxPrecision {
			return &arrow.Decimal256Type{Precision: logical.Precision(), Scale: logical.Scale()}
		}
		return &arrow.Decimal128Type{Precision: logical.Precision(), Scale: logical.Scale()}
	case *schema.TimeLogicalType:
		if logical.TimeUnit() == schema.TimeUnitMillis {
			return arrow.FixedWidthTypes.Time32ms
		}
		return &arrow.Time64Type{Unit: timeUnits[logical.TimeUnit()]}
	case *schema.TimestampLogicalType:
		t := &arrow.TimestampType{Unit: timeUnits[logical.TimeUnit()]}
		if logical.IsAdjustedToUTC() && !logical.IsFromConvertedType() {
			t.TimeZone = "UTC"
		}
		return t
	}
	switch node.PhysicalType() {
	case parquet.Types.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case parquet.Types.Int32:
		return arrow.PrimitiveTypes.Int32
	case parquet.Types.Int64:
		return arrow.PrimitiveTypes.Int64
	case parquet.Types.Int96:
		return &arrow.TimestampType{Unit: arrow.Nanosecond}
	case parquet.Types.Float:
		return arrow.PrimitiveTypes.Float32
	case parquet.Types.Double:
		return arrow.PrimitiveTypes.Float64
	case parquet.Types.FixedLenByteArray:
		return &arrow.FixedSizeBinaryType{ByteWidth: node.TypeLength()}
	}
	return arrow.BinaryTypes.Binary
}

func annotationOf(node *schema.PrimitiveNode) arrow.Metadata {
	for name, logical := range annotations {
		if logical.Equals(node.LogicalType()) {
			return arrow.NewMetadata([]string{annotationKey}, []string{name})
		}
	}
	return arrow.Metadata{}
}

// originalFields returns the fields of the stored Arrow schema, or nil if there is none.
func (f *File) originalFields() []arrow.Field {
	stored := strings.TrimRight(f.Property(arrowSchemaKey), "=")
	if stored == "" {
		return nil
	}
	message, _ := base64.RawStdEncoding.DecodeString(stored) // what is cut short fails below
	original, err := arrowfile.DecodeSchema(message)
	if err != nil {
		f.notes = append(f.notes,
			"its stored Arrow schema is damaged, so durations are read as integers, and zones as UTC")
	}
	return original
}

// restore gives field what its writer knew of it, as far as that leaves the
// stored values as they are.
func restore(field, original arrow.Field) arrow.Field {
	if original.HasMetadata() {
		properties := original.Metadata.ToMap()
		if name, ok := field.Metadata.GetValue(annotationKey); ok {
			properties[annotationKey] = name
		}
		field.Metadata = arrow.MetadataFrom(properties)
	}
	was := vector.ValueType(original.Type)
	_, flat := vector.WidthOf(was)
	isBytes := func(width int) bool { return arrow.TypeEqual(field.Type, &arrow.FixedSizeBinaryType{ByteWidth: width}) }
	switch is := field.Type.ID(); {
	case !flat && Annotation(field) == "" &&
		(is == arrow.INT32 || is == arrow.INT64 || is == arrow.BINARY || is == arrow.FIXED_SIZE_BINARY):
		field.Type = was // Only the writer knew what these bits mean, so the column is refused.
	case isBytes(16) && (was == vector.Int128 || was == vector.Uint128),
		isBytes(2) && was.ID() == arrow.FLOAT16,
		is == arrow.STRING && (was.ID() == arrow.LARGE_STRING || was.ID() == arrow.STRING_VIEW),
		is == arrow.BINARY && (was.ID() == arrow.LARGE_BINARY || was.ID() == arrow.BINARY_VIEW),
		is == arrow.INT64 && was.ID() == arrow.DURATION:
		field.Type = was
	case is == arrow.TIMESTAMP && was.ID() == arrow.TIMESTAMP:
		stored, zone := field.Type.(*arrow.TimestampType), was.(*arrow.TimestampType).TimeZone
		if stored.TimeZone == "" || zone != "" {
			stored.TimeZone = zone
		}
	}
	if dictionary, ok := original.Type.(*arrow.DictionaryType); ok && field.Type.ID() != arrow.NULL {
		field.Type = &arrow.DictionaryType{
			IndexType: dictionary.IndexType, ValueType: field.Type, Ordered: dictionary.Ordered,
		}
	}
	return field
}
