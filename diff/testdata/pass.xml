<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="evalloop gate" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="evalloop" name="verdict">
      <system-out>No regression detected in 1 gated score. The minimum detectable drop in &#34;code pass_rate&#34; is about 0.06.&#xA;Verdict: pass</system-out>
    </testcase>
    <testcase classname="scores of m" name="score code pass_rate">
      <system-out>From 0.99 (n=100) to 1 (n=100) (mcnemar, p = 1)</system-out>
    </testcase>
  </testsuite>
</testsuites>
