<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="evalloop gate" tests="4" failures="4" errors="0" skipped="0">
    <testcase classname="evalloop" name="verdict">
      <failure type="regressed" message="&#34;code pass_rate&#34; fell by 0.136 (13.6%), from 1 to 0.8642, which is statistically significant (p = 0.0078; 95% interval -0.247 to -0.0245).">&#34;code pass_rate&#34; fell by 0.136 (13.6%), from 1 to 0.8642, which is statistically significant (p = 0.0078; 95% interval -0.247 to -0.0245).&#xA;7 cases stopped passing every trial, while 0 started to (p = 0.0078): &#34;slip0&#34;, &#34;slip1&#34;, &#34;slip2&#34;, &#34;slip3&#34;, &#34;slip4&#34; and 2 more.&#xA;2 cases went from always passing to always failing, which the suite&#39;s flakiness does not explain (0.013 expected, p &lt; 0.0001): &#34;dead0&#34;, &#34;dead1&#34;.&#xA;Inspect the regressed cases, and fix or revert the change.&#xA;Verdict: regressed</failure>
    </testcase>
    <testcase classname="scores of m" name="score code pass_rate">
      <failure type="regressed" message="From 1 (n=27) to 0.8642 (n=27) (sign-flip, p = 0.0078)">From 1 (n=27) to 0.8642 (n=27) (sign-flip, p = 0.0078)</failure>
    </testcase>
    <testcase classname="cases of m" name="case code:dead0">
      <failure type="regressed" message="From 3/3 passed to 0/3 passed">From 3/3 passed to 0/3 passed</failure>
    </testcase>
    <testcase classname="cases of m" name="case code:dead1">
      <failure type="regressed" message="From 3/3 passed to 0/3 passed">From 3/3 passed to 0/3 passed</failure>
    </testcase>
  </testsuite>
</testsuites>
