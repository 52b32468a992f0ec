package chart

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot"
)

var phaseColours = map[string]color.NRGBA{
	"partition": hues[0], "exchange": hues[1], "join": hues[2], "spill": hues[3],
	"filter": hues[4], "compress": hues[5], "unpack": hues[6], "decompress": hues[7],
}

// phaseColour gives a phase, which is the first word of label, the same colour in every chart.
// Waiting is grey, so that work stands out.
func phaseColour(label string) color.NRGBA {
	phase, _, _ := strings.Cut(label, " ")
	if colour, ok := phaseColours[phase]; ok {
		return colour
	}
	return color.NRGBA{0x9a, 0xa1, 0xab, 0xff}
}

func phaseKey(label string) key {
	return key{label: label, thumb: []plot.Thumbnailer{swatch(phaseColour(label))}}
}
