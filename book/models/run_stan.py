from cmdstanpy import CmdStanModel


def run_stan(file, data, chains=4, draws=1000, seed=0):
    settings = {"adapt_delta": 0.95, "iter_warmup": 500, "sig_figs": 17}
    settings |= {"chains": chains, "iter_sampling": draws, "seed": seed}
    return CmdStanModel(stan_file=file).sample(data, **settings)
