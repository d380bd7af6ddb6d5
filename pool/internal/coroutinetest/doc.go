// Package coroutinetest tests pools in a program that links iter.Pull.
//
// Default pools in such a program lock no thread, so these tests cannot share a
// binary with the tests of pinning.
package coroutinetest
