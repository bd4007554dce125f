<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="evalloop gate" tests="5" failures="1" errors="2" skipped="0">
    <testcase classname="evalloop" name="verdict">
      <error type="not_comparable" message="The candidate lacks 1 of the baseline&#39;s 5 scores: &#34;gone: translate chrf++ (yo)&#34;.">The candidate lacks 1 of the baseline&#39;s 5 scores: &#34;gone: translate chrf++ (yo)&#34;.&#xA;The baseline and the candidate have different directions for &#34;translate style (yo)&#34; of &#34;b&#34;.&#xA;&#34;translate wer (yo)&#34; of &#34;a&#34; rose by 0.25 (100%), from 0.25 to 0.5, which exceeds the tolerance of 2%. No significance test applies: the score has no cases or stderr.&#xA;Measure the missing scores, restrict the gate with --metric or --candidate-model, or set --max-missing-scores.&#xA;Correct higherIsBetter on one side.&#xA;Verdict: not comparable</error>
    </testcase>
    <testcase classname="scores of A" name="score translate chrf++ (yo)">
      <system-out>From 40 (n=100) to 42.5 (n=100) (untested)</system-out>
    </testcase>
    <testcase classname="scores of a" name="score translate wer (yo)">
      <failure type="regressed" message="From 0.25 (n=100) to 0.5 (n=100) (untested)">From 0.25 (n=100) to 0.5 (n=100) (untested)</failure>
    </testcase>
    <testcase classname="scores of b" name="score translate chrf++ (yo)">
      <system-out>From 0.3 (n=100) to 0.3 (n=100) (untested)</system-out>
    </testcase>
    <testcase classname="scores of b" name="score translate style (yo)">
      <error type="not_comparable" message="From 1 (n=100) to 2 (n=100) (untested)">From 1 (n=100) to 2 (n=100) (untested)</error>
    </testcase>
  </testsuite>
</testsuites>
