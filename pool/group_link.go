package pool

// A groupLink is an immutable list of the groups with a limit whose tasks a task
// descends from. Go must not block such a task at that group's limit, since the
// group's task may be waiting for it.
type groupLink struct {
	group *Group
	outer *groupLink
}

func (l *groupLink) contains(g *Group) bool {
	for ; l != nil; l = l.outer {
		if l.group == g {
			return true
		}
	}
	return false
}

// getLinkLocked returns the list for a task of g that caller, which may be nil, adds.
func (g *Group) getLinkLocked(caller *Worker) *groupLink {
	var outer *groupLink
	if caller != nil {
		outer = caller.scope.groups
	}
	if !g.hasLimit || outer.contains(g) {
		return outer
	}
	if g.link == nil || g.link.outer != outer {
		g.link = &groupLink{g, outer.dropIdleGroups()}
	}
	return g.link
}

// dropIdleGroups returns l without the groups that run no task, so that a chain of
// groups, each started by a task of the last, does not retain its history.
func (l *groupLink) dropIdleGroups() *groupLink {
	hasIdleGroup := false
	for link := l; link != nil; link = link.outer {
		hasIdleGroup = hasIdleGroup || link.group.runningCount.Peek() == 0
	}
	if !hasIdleGroup {
		return l
	}
	var kept *groupLink
	for link := l; link != nil; link = link.outer {
		if link.group.runningCount.Peek() > 0 {
			kept = &groupLink{link.group, kept}
		}
	}
	return kept
}
