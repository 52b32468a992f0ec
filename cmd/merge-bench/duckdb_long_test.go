//go:build long

package main

// Each kind of join meets each family of keys twice.
func init() { *hostSeeds = 132 }
