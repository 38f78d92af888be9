functions {
  real log_gamma_lp(real shape, real z, real e) {
    real s = shape + 1;
    real x = log(s) + z / sqrt(s);  // the log of a Gamma(s, 1) variable
    target += s * x - exp(x) - lgamma(s) - log(s) / 2;
    return x - e / shape;
  }
  real beta_lp(real a, real b, real z) {
    real scale = sqrt(1 / (a + 1) + 1 / (b + 1));
    real x = log((a + 1) / (b + 1)) + scale * z;  // the logit of a Beta(a, b)
    target += -a * log1p_exp(-x) - b * log1p_exp(x) - lbeta(a, b) + log(scale);
    return inv_logit(x);
  }
}
data {
  int levels, last_mixed, last_inner, last;
  array[last] int parent, level, hits, trials;
}
parameters {
  vector<lower=0>[levels] c;
  real<lower=0, upper=1> population;
  vector[last_mixed - 1] mixed;
  matrix[last_inner - last_mixed, 2] z;
  matrix<lower=0>[last_inner - last_mixed, 2] e;
}
transformed parameters {
  vector[last_inner] rate;
  rate[1] = population;
  for (i in 2:last_inner) {
    real a = c[level[i]] * rate[parent[i]];
    real b = c[level[i]] * (1 - rate[parent[i]]);
    int k = i - last_mixed;
    if (i <= last_mixed) {
      rate[i] = beta_lp(a, b, mixed[i - 1]);
    } else {
      real x = log_gamma_lp(a, z[k, 1], e[k, 1]) - log_gamma_lp(b, z[k, 2], e[k, 2]);
      rate[i] = inv_logit(fmax(-23, fmin(23, x)));
    }
  }
}
model {
  vector[last - last_inner] above = rate[parent[last_inner + 1:]];
  c ~ lognormal(log(50), 2.5);
  to_vector(e) ~ exponential(1);
  hits[last_inner + 1:] ~ beta_binomial(trials[last_inner + 1:],
                                        c[levels] * above, c[levels] * (1 - above));
}
