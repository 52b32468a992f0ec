package shuffle

import (
	"time"

	"github.com/shufflebench/shufflebench/columnar"
)

// inRounds merges tables that are in host memory, a share of the keys at a time.
func (m *merge) inRounds(left, right *columnar.Table) error {
	m.group.Enter("spill")
	spill, err := m.engine.Spill(left, right, m.options.Join, m.options.Rounds, m.options.Spill)
	if err != nil {
		return err
	}
	defer spill.Release()
	for range m.options.Rounds {
		if err := m.round(spill); err != nil {
			return err
		}
	}
	m.result.Output, err = spill.Output()
	m.result.LoadedBytes, m.result.SpilledBytes = spill.Moved()
	m.bill(&m.result.Spill, time.Now())
	return err
}

func (m *merge) round(spill *columnar.Spill) error {
	left, right, err := spill.Next()
	if err != nil {
		return err
	}
	m.bill(&m.result.Spill, time.Now())
	err = m.inMemory(left, right)
	left.Release()
	right.Release()
	if err == nil && m.options.Inspect != nil {
		err = m.options.Inspect(m.result.Left, m.result.Right)
	}
	if err != nil {
		return err
	}
	m.bill(&m.result.Join, time.Now())

	m.group.Enter("spill")
	output := m.result.Output
	m.result.Output = nil
	m.result.Release()
	return spill.Store(output)
}
