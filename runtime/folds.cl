// How a device folds its threads values into a sum, a minimum or a maximum.
