package dataset

import (
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/datagen"
)

// Orders come in groups of seven, which have 1, 2, ... 7 lines in a random order. An order's
// size is then uniform, and yet every group has 28 lines, so a line finds its order without
// counting those before it. The lines after the last whole group make orders of four.
const (
	groupOrders = 7
	groupLines  = groupOrders * (groupOrders + 1) / 2
	meanLines   = groupLines / groupOrders
)

// An orderBook says which order each line belongs to.
type orderBook struct {
	lines int64
	seed  uint64
}

// locate returns a line's order, and its number within that order; both count from 0.
func (b orderBook) locate(line int64) (order, nth int64) {
	group, nth := line/groupLines, line%groupLines
	if group == b.lines/groupLines {
		return line / meanLines, line % meanLines
	}
	// A Fisher-Yates shuffle, as far as this line. Its choices are the digits of one random fraction.
	sizes := [groupOrders]int64{1, 2, 3, 4, 5, 6, 7}
	fraction := datagen.Random(b.seed, uint64(group))
	for left := uint64(groupOrders); ; left-- {
		pick := datagen.Scale(fraction, left)
		if nth < sizes[pick] {
			return (group+1)*groupOrders - int64(left), nth
		}
		nth, sizes[pick], fraction = nth-sizes[pick], sizes[left-1], fraction*left
	}
}

// orderKey rises with the order, and uses 8 of every 32 numbers.
func orderKey(order int64) int64 { return order/8*32 + order%8 + 1 }

var (
	int32Type, int64Type = arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	dateType, moneyType  = arrow.FixedWidthTypes.Date32, &arrow.Decimal128Type{Precision: 15, Scale: 2}
)

// ordersLineitem returns orders as the left table, and their lines as the right one.
func ordersLineitem(lines int64, seeds *seeds) *Dataset {
	const firstDay, lastDay = 8035, 10440 // 1992-01-01 and 1998-08-02
	orders, book := (lines+meanLines-1)/meanLines, orderBook{lines, seeds.next()}
	orderDate, clerk, prose := seeds.uniform(firstDay, lastDay), seeds.uniform(1e9+1, 1e9+1000), newProse(seeds)
	orderOf := func(line int64) int64 {
		order, _ := book.locate(line)
		return order
	}
	lineNumber := func(line int64) int64 {
		_, nth := book.locate(line)
		return nth + 1
	}
	daysAfter := func(date func(int64) int64, low, high int64) func(int64) int64 {
		days := seeds.uniform(low, high)
		return func(line int64) int64 { return date(line) + days(line) }
	}
	ordered := func(line int64) int64 { return orderDate(orderOf(line)) }
	shipped, quantity := daysAfter(ordered, 1, 121), seeds.uniform(1, 50)
	price := seeds.uniform(900_00, 2100_00)

	left := []column{
		numbers("o_orderkey", int64Type, orderKey),
		numbers("o_custkey", int64Type, seeds.uniform(1, orders/10+1)),
		codes("o_orderstatus", seeds, "F", "O", "P"),
		numbers("o_totalprice", moneyType, seeds.uniform(900_00, 500_000_00)),
		numbers("o_orderdate", dateType, orderDate),
		codes("o_orderpriority", seeds, "1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"),
		texts("o_clerk", func(dst []byte, order int64) []byte {
			// The number's leading 1 keeps its zeros, and gives way to the sign.
			dst = strconv.AppendInt(append(dst, "Clerk"...), clerk(order), 10)
			dst[len(dst)-10] = '#'
			return dst
		}),
		numbers("o_shippriority", int32Type, seeds.uniform(0, 0)),
		prose.comments("o_comment", seeds, 19, 78),
	}
	right := []column{
		numbers("l_orderkey", int64Type, func(line int64) int64 { return orderKey(orderOf(line)) }),
		numbers("l_partkey", int64Type, seeds.uniform(1, lines/30+1)),
		numbers("l_suppkey", int64Type, seeds.uniform(1, lines/600+1)),
		numbers("l_linenumber", int32Type, lineNumber),
		numbers("l_quantity", moneyType, func(line int64) int64 { return 100 * quantity(line) }),
		numbers("l_extendedprice", moneyType, func(line int64) int64 { return price(line) * quantity(line) }),
		numbers("l_discount", moneyType, seeds.uniform(0, 10)),
		numbers("l_tax", moneyType, seeds.uniform(0, 8)),
		codes("l_returnflag", seeds, "A", "N", "R"),
		codes("l_linestatus", seeds, "F", "O"),
		numbers("l_shipdate", dateType, shipped),
		numbers("l_commitdate", dateType, daysAfter(ordered, 30, 90)),
		numbers("l_receiptdate", dateType, daysAfter(shipped, 1, 30)),
		codes("l_shipinstruct", seeds, "COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN"),
		codes("l_shipmode", seeds, "AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"),
		prose.comments("l_comment", seeds, 10, 43),
	}
	return &Dataset{
		Join:       columnar.Join{LeftOn: []string{"o_orderkey"}, RightOn: []string{"l_orderkey"}},
		Tables:     [2]Table{{Rows: orders, Keys: orders, columns: left}, {Rows: lines, Keys: orders, columns: right}},
		OutputRows: lines, OutputKeys: orders,
	}
}
