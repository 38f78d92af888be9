data {
  int levels, last_mixed, last_inner, last;
  array[last] int parent, level, hits, trials;
}
parameters {
  vector<lower=0>[levels] c;
  vector<lower=0, upper=1>[last_mixed] mixed;  // the population's is uniform
  matrix<lower=0>[last_inner - last_mixed, 2] g, e;
}
transformed parameters {
  vector[last_inner] rate;
  rate[:last_mixed] = mixed;
  for (i in last_mixed + 1:last_inner) {
    row_vector[2] shapes = c[level[i]] * [rate[parent[i]], 1 - rate[parent[i]]];
    row_vector[2] logs = log(g[i - last_mixed]) - e[i - last_mixed] ./ shapes;
    rate[i] = inv_logit(fmax(-23, fmin(23, logs[1] - logs[2])));
  }
}
model {
  vector[last] a, b;
  a[2:] = c[level[2:]] .* rate[parent[2:]];
  b[2:] = c[level[2:]] .* (1 - rate[parent[2:]]);
  c ~ lognormal(log(50), 2.5);
  mixed[2:] ~ beta(a[2:last_mixed], b[2:last_mixed]);
  g[:, 1] ~ gamma(a[last_mixed + 1:last_inner] + 1, 1);
  g[:, 2] ~ gamma(b[last_mixed + 1:last_inner] + 1, 1);
  to_vector(e) ~ exponential(1);
  hits[last_inner + 1:] ~ beta_binomial(trials[last_inner + 1:],
                                        a[last_inner + 1:], b[last_inner + 1:]);
}
