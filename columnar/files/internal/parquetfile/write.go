package parquetfile

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/arrow/go/v15/parquet/schema"

	"github.com/shufflebench/shufflebench/columnar/files/internal/arrowfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// Write writes a Parquet file with a row group for each record, which it then
// releases. A dictionary column may come encoded or as plain values. The
// properties go into the footer.
func Write(
	w io.Writer, fields []arrow.Field, properties map[string]string, records iter.Seq2[arrow.Record, error],
) (err error) {
	// Arrow drops some errors of its sink and panics on others. The buffer
	// remembers the first, so that a full disk is reported as such.
	sink := bufio.NewWriterSize(w, 1<<20)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		err = cmp.Or(sink.Flush(), err)
	}()
	out, err := newWriter(sink, fields, properties)
	if err != nil {
		return err
	}
	for record, err := range records {
		if err != nil {
			return err
		}
		err = writeRowGroup(out, fields, record)
		record.Release()
		if err := cmp.Or(err, sink.Flush()); err != nil {
			return err
		}
	}
	return out.Close()
}

func newWriter(sink io.Writer, fields []arrow.Field, properties map[string]string) (*file.Writer, error) {
	options := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false), parquet.WithStats(false),
		parquet.WithDictionaryPageSizeLimit(maxPageBytes),
	}
	stored, nodes := slices.Clone(fields), make(schema.FieldList, len(fields))
	for i := range stored {
		stored[i], _ = vector.CutCategories(stored[i])
		stored[i].Type, stored[i].Nullable = storedType(stored[i].Type), true
		if dictionary, ok := stored[i].Type.(*arrow.DictionaryType); ok {
			// Polars reads its categories from no other encoding.
			options = append(options,
				parquet.WithDictionaryFor(stored[i].Name, arrow.IsBaseBinary(dictionary.ValueType.ID())))
		}
		var err error
		if nodes[i], err = newNode(stored[i]); err != nil {
			return nil, err
		}
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, noFieldID)
	if err != nil {
		return nil, err
	}
	message, err := arrowfile.EncodeSchema(arrow.NewSchema(stored, nil))
	if err != nil {
		return nil, err
	}
	all := map[string]string{arrowSchemaKey: base64.StdEncoding.EncodeToString(message)}
	maps.Copy(all, properties)
	footer := metadata.NewKeyValueMetadata()
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if err := footer.Append(key, all[key]); err != nil {
			return nil, err
		}
	}
	return file.NewParquetWriter(sink, root,
		file.WithWriterProps(parquet.NewWriterProperties(options...)), file.WithWriteMetadata(footer)), nil
}

func writeRowGroup(out *file.Writer, fields []arrow.Field, record arrow.Record) error {
	if int(record.NumCols()) != len(fields) {
		return fmt.Errorf("a record has %d columns, but the schema has %d", record.NumCols(), len(fields))
	}
	if record.NumRows() == 0 {
		return nil
	}
	group := out.AppendRowGroup()
	for i, field := range fields {
		column, err := group.NextColumn()
		if err == nil {
			err = startDictionary(column, field)
		}
		if err == nil {
			err = writeColumn(column, vector.ValueType(field.Type), record.Column(i))
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return group.Close()
}

// startDictionary puts a field's ordered categories first in its dictionary.
func startDictionary(column file.ColumnChunkWriter, field arrow.Field) error {
	_, categories := vector.CutCategories(field)
	encoder, ok := column.CurrentEncoder().(interface{ PutDictionary(arrow.Array) error })
	if !ok || categories.Len() == 0 {
		return nil
	}
	values, err := categories.Array(arrow.BinaryTypes.Binary)
	if err != nil {
		return err
	}
	return encoder.PutDictionary(values)
}

func writeColumn(column file.ColumnChunkWriter, t arrow.DataType, values arrow.Array) error {
	if !arrow.TypeEqual(t, vector.ValueType(values.DataType())) {
		return fmt.Errorf("a record has type %s, but the schema has %s", values.DataType(), t)
	}
	v, err := vector.FromArray(values)
	if err != nil {
		return err
	}
	if v, err = toPhysical(v, t, physicalWidth(column.Type(), column.Descr().TypeLength())); err != nil {
		return err
	}
	levels := slices.Repeat([]int16{1}, v.Len())
	if v.Null != nil {
		present := vector.New(v.Width, v.Len())
		for i, null := range v.Null {
			if null {
				levels[i] = 0
			} else {
				present.Append(v.At(i))
			}
		}
		v = present
	}
	switch column := column.(type) {
	case *file.Int32ColumnChunkWriter:
		_, err = column.WriteBatch(arrow.Int32Traits.CastFromBytes(v.Data), levels, nil)
	case *file.Int64ColumnChunkWriter:
		_, err = column.WriteBatch(arrow.Int64Traits.CastFromBytes(v.Data), levels, nil)
	case *file.Float32ColumnChunkWriter:
		_, err = column.WriteBatch(arrow.Float32Traits.CastFromBytes(v.Data), levels, nil)
	case *file.Float64ColumnChunkWriter:
		_, err = column.WriteBatch(arrow.Float64Traits.CastFromBytes(v.Data), levels, nil)
	case *file.BooleanColumnChunkWriter:
		_, err = column.WriteBatch(each(v, func(b []byte) bool { return b[0] != 0 }), levels, nil)
	case *file.ByteArrayColumnChunkWriter:
		_, err = column.WriteBatch(each(v, func(b []byte) parquet.ByteArray { return b }), levels, nil)
	case *file.FixedLenByteArrayColumnChunkWriter:
		_, err = column.WriteBatch(each(v, func(b []byte) parquet.FixedLenByteArray { return b }), levels, nil)
	}
	return err
}

func each[T any](v vector.Vector, convert func([]byte) T) []T {
	values := make([]T, v.Len())
	for i := range values {
		values[i] = convert(v.At(i))
	}
	return values
}
