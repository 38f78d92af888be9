data {
  int levels, last_inner, last;
  array[last] int parent, level, hits, trials;
}
parameters {
  vector<lower=0>[levels] c;
  vector<lower=0, upper=1>[last] rate;  // the population's is uniform
}
model {
  vector[last - 1] above = rate[parent[2:]];
  c ~ lognormal(log(50), 2.5);
  rate[2:] ~ beta(c[level[2:]] .* above, c[level[2:]] .* (1 - above));
  hits[last_inner + 1:] ~ binomial(trials[last_inner + 1:], rate[last_inner + 1:]);
}
