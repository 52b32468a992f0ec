package parquetfile

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/schema"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

const (
	noFieldID = -1
	noLength  = -1
)

// newNode returns the Parquet column for a field whose type is a storedType.
func newNode(field arrow.Field) (schema.Node, error) {
	t := vector.ValueType(field.Type)
	width, ok := vector.WidthOf(t)
	if !ok {
		return nil, fmt.Errorf("column %q: type %s is not supported", field.Name, field.Type)
	}
	physical, length := parquet.Types.FixedLenByteArray, noLength
	switch id := t.ID(); {
	case id == arrow.BOOL:
		physical = parquet.Types.Boolean
	case id == arrow.FLOAT32:
		physical = parquet.Types.Float
	case id == arrow.FLOAT64:
		physical = parquet.Types.Double
	case id == arrow.FLOAT16, id == arrow.FIXED_SIZE_BINARY:
		length = width
	case arrow.IsDecimal(id):
		const signBit = 1
		length = int(math.Ceil((float64(t.(arrow.DecimalType).GetPrecision())*math.Log2(10) + signBit) / 8))
	case width == vector.Variable && id != arrow.NULL:
		physical = parquet.Types.ByteArray
	case width == 8:
		physical = parquet.Types.Int64
	default:
		physical = parquet.Types.Int32
	}
	logical := logicalType(t)
	for _, key := range []string{annotationKey, ipc.ExtensionTypeKeyName} {
		name, _ := field.Metadata.GetValue(key)
		annotation := annotations[strings.TrimPrefix(name, "arrow.")]
		if annotation != nil && annotation.IsApplicable(physical, int32(length)) {
			logical = annotation
		}
	}
	return schema.NewPrimitiveNodeLogical(
		field.Name, parquet.Repetitions.Optional, logical, physical, length, noFieldID)
}

func logicalType(t arrow.DataType) schema.LogicalType {
	switch t := t.(type) {
	case *arrow.NullType:
		return schema.NullLogicalType{}
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType:
		return schema.StringLogicalType{}
	case *arrow.Float16Type:
		return schema.Float16LogicalType{}
	case *arrow.Date32Type:
		return schema.DateLogicalType{}
	case arrow.DecimalType:
		return schema.NewDecimalLogicalType(t.GetPrecision(), t.GetScale())
	case *arrow.Time32Type:
		return schema.NewTimeLogicalType(false, parquetUnit(t.Unit))
	case *arrow.Time64Type:
		return schema.NewTimeLogicalType(false, parquetUnit(t.Unit))
	case *arrow.TimestampType:
		return schema.NewTimestampLogicalType(t.TimeZone != "", parquetUnit(t.Unit))
	}
	if arrow.IsInteger(t.ID()) {
		return schema.NewIntLogicalType(int8(t.(arrow.FixedWidthDataType).BitWidth()), arrow.IsSignedInteger(t.ID()))
	}
	return schema.NoLogicalType{}
}

func parquetUnit(unit arrow.TimeUnit) schema.TimeUnitType {
	for parquetUnit, arrowUnit := range timeUnits {
		if arrowUnit == unit {
			return parquetUnit
		}
	}
	return schema.TimeUnitUnknown
}
