package columnar_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
)

var types = map[string]arrow.DataType{
	"int32": arrow.PrimitiveTypes.Int32, "int64": arrow.PrimitiveTypes.Int64, "float64": arrow.PrimitiveTypes.Float64,
	"utf8": arrow.BinaryTypes.String, "decimal": &arrow.Decimal128Type{Precision: 9, Scale: 2},
	"list":  arrow.ListOf(arrow.Null),
	"local": &arrow.TimestampType{}, "zoned": &arrow.TimestampType{TimeZone: "UTC"},
}

// schema reads "name:type name:type".
func schema(text string) *arrow.Schema {
	var fields []arrow.Field
	for _, field := range strings.Fields(text) {
		name, kind, _ := strings.Cut(field, ":")
		fields = append(fields, arrow.Field{Name: name, Type: types[kind]})
	}
	return arrow.NewSchema(fields, nil)
}

func TestTheColumnsOfAJoin(t *testing.T) {
	for _, c := range []struct {
		kind                       columnar.Kind
		left, right, rightOn, want string
	}{
		{columnar.Inner, "k:int32 v:utf8", "v:int64 k:int64", "k", "k:int32 v_x:utf8 v_y:int64"},
		{columnar.Inner, "k:int32 v:utf8 v_x:utf8", "k:int32 v:utf8", "k", "k:int32 v_x_x:utf8 v_x:utf8 v_y:utf8"},
		{columnar.Left, "k:int32", "j:int64", "j", "k:int32 j:int64?"},
		{columnar.Outer, "k:int32 a:utf8", "k:int64 b:utf8", "k", "k:int64? a:utf8? b:utf8?"},
		{columnar.Anti, "k:int32 v:utf8", "k:int32 v:utf8", "k", "k:int32 v:utf8"},
	} {
		join := columnar.Join{Kind: c.kind, LeftOn: []string{"k"}, RightOn: []string{c.rightOn}}
		out, err := join.Schema(schema(c.left), schema(c.right))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, field := range out.Fields() {
			got = append(got, fmt.Sprintf("%s:%s%s", field.Name, field.Type,
				map[bool]string{true: "?"}[field.Nullable]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s join of %q and %q: got %q, want %q", c.kind, c.left, c.right, got, c.want)
		}
	}
}

func TestTablesThatCannotBeJoinedAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ left, right, want string }{
		{"k:int64", "k:utf8", `left key "k" (int64) cannot be compared with right key "k" (utf8)`},
		{"k:decimal", "k:float64", "cannot be compared"},
		{"k:local", "k:zoned", "cannot be compared"},
		{"k:int64", "a:int64 b:utf8", `the right table has no column "k": its columns are "a", "b"`},
		{"k:int64 k:int64", "k:int64", `the left table has several columns named "k"`},
		{"k:int64 tags:list", "k:int64", `left column "tags"`},
	} {
		_, err := columnar.Join{LeftOn: []string{"k"}, RightOn: []string{"k"}}.Schema(schema(c.left), schema(c.right))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %q: got %v, want %s", c.left, c.right, err, c.want)
		}
	}
}
