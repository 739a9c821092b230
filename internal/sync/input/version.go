package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// isExactVersion reports whether a chart's version names one release. "1.2" is a range.
func isExactVersion(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// pickVersion chooses as Helm does: the version that is spelled the same, or else the newest in the range.
// A prerelease is in a range only if the range has one, as ">=1.0.0-0" does. An empty range is any release.
func pickVersion(wanted string, offered []string) (string, error) {
	if wanted != "" && slices.Contains(offered, wanted) {
		return wanted, nil
	}
	wanted = cmp.Or(wanted, "*")
	constraint, err := semver.NewConstraint(wanted)
	if err == nil {
		for _, version := range newestFirst(offered) {
			if constraint.Check(version) {
				return version.Original(), nil
			}
		}
	}
	return "", noVersion(wanted, offered)
}

func newestFirst(offered []string) (versions []*semver.Version) {
	for _, text := range offered {
		version, err := semver.NewVersion(text)
		if err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortStableFunc(versions, func(a, b *semver.Version) int { return b.Compare(a) })
	return versions
}

func noVersion(wanted string, offered []string) error {
	var newest []string
	for _, version := range newestFirst(offered) {
		newest = append(newest, version.Original())
	}
	if len(newest) == 0 {
		newest = offered
	}
	if len(newest) == 0 {
		return fmt.Errorf("no version matches %q, and none is published; publish one, or correct the URL", wanted)
	}
	return fmt.Errorf("no version matches %q; publish it, or choose one that exists: the newest are %s", wanted, strings.Join(newest[:min(len(newest), 5)], ", "))
}

// IsRange reports whether the Ref's version can be read as a semver range.
func (r Ref) IsRange() bool {
	_, err := semver.NewConstraint(r.Version)
	return err == nil
}

// PickTag returns the newest tag in the Ref's range, of those that have its prefix and match its filter.
func (r Ref) PickTag(tags []string) (string, error) {
	filter, err := regexp.Compile(r.VersionFilter)
	if err != nil {
		return "", fmt.Errorf("its semverFilter is no regular expression: %w", err)
	}
	var versions []string
	for _, tag := range tags {
		if version, ok := strings.CutPrefix(tag, r.VersionPrefix); ok && filter.MatchString(tag) {
			versions = append(versions, version)
		}
	}
	if r.Kind != Git {
		versions = versionsOf(versions, r.Version)
	}
	version, err := pickVersion(r.Version, versions)
	return r.VersionPrefix + version, err
}
