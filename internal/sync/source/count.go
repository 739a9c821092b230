package source

// HasMoreBelow reports whether a folder has more than so many files and folders below it. It follows no link below the
// folder, stops at that number, and is no input of a rendering. What can't be read counts for nothing.
func (t *Tree) HasMoreBelow(path string, most int) bool {
	count := 0
	_ = t.guard(func() error {
		top, err := resolve(t.volume, path)
		if err != nil || top.kind != folderEntry {
			return nil //nolint:nilerr // whoever reads the folder reports it
		}
		for folders := []entry{top}; len(folders) > 0 && count <= most; folders = folders[1:] {
			members, _ := t.volume.list(folders[0])
			count += len(members)
			for _, member := range members {
				if member.kind == folderEntry && !isGitFolder(member.name) {
					folders = append(folders, member)
				}
			}
		}
		return nil
	})
	return count > most
}
