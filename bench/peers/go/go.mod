module github.com/forkjoin/forkjoin/bench/peers/go

go 1.27.0

require (
	github.com/alitto/pond/v2 v2.7.3
	github.com/panjf2000/ants/v2 v2.12.1
	github.com/forkjoin/forkjoin v0.0.0
	golang.org/x/sync v0.25.0
)

replace github.com/forkjoin/forkjoin => ../../..
