<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="evalloop gate" tests="4" failures="0" errors="2" skipped="0">
    <testcase classname="evalloop" name="verdict">
      <error type="not_comparable" message="The candidate has no result for 3 of the baseline&#39;s 9 cases: &#34;outage&#34;, &#34;removed&#34;, &#34;ungraded&#34;.">The candidate has no result for 3 of the baseline&#39;s 9 cases: &#34;outage&#34;, &#34;removed&#34;, &#34;ungraded&#34;.&#xA;1 case broke, but fewer than 3 trials cannot distinguish a regression from flakiness: &#34;broke&#34;.&#xA;Run the missing cases again, or set --max-missing-cases. If they were removed intentionally, set --allow-changed-cases.&#xA;Models: &#34;old&#34; (baseline), &#34;new&#34; (candidate)&#xA;Excluded as unmeasured: 1 of the baseline&#39;s 12 trials.&#xA;Excluded as unmeasured: 2 of the candidate&#39;s 13 trials.&#xA;Verdict: not comparable</error>
    </testcase>
    <testcase classname="scores of new" name="score code pass_rate">
      <system-out>From 0.7 (n=5) to 0.7 (n=5) (sign-flip, p = 0.79)</system-out>
    </testcase>
    <testcase classname="scores of new" name="score code f1">
      <system-out>From 1 (n=1) to 1 (n=1) (mcnemar, p = 1)</system-out>
    </testcase>
    <testcase classname="cases of new" name="case code:broke">
      <error type="not_comparable" message="From 2/2 passed to 0/1 passed">From 2/2 passed to 0/1 passed</error>
    </testcase>
  </testsuite>
</testsuites>
