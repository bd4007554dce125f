<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="evalloop gate" tests="1" failures="0" errors="1" skipped="0">
    <testcase classname="evalloop" name="verdict">
      <error type="not_comparable" message="The candidate has no results.">The candidate has no results.&#xA;Check why that run produced no scores.&#xA;Verdict: not comparable</error>
    </testcase>
  </testsuite>
</testsuites>
