import { useEffect, useState } from "react";
import {
  Autocomplete,
  Button,
  FormControl,
  FormControlLabel,
  InputLabel,
  MenuItem,
  Select,
  Snackbar,
  Stack,
  SvgIcon,
  Switch,
  TextField,
} from "@mui/material";
import { DataGrid, GridActionsCellItem } from "@mui/x-data-grid";
import { DatePicker, LocalizationProvider } from "@mui/x-date-pickers";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import dayjs from "dayjs";
import { api } from "./api";

export default function Mui() {
  const [f, setF] = useState({ name: "", city: null, skills: [], role: "", start: null, active: false }),
    set = (v) => setF((f) => ({ ...f, ...v }));
  const [data, setData] = useState({ items: [], total: 0 }),
    [paging, setPaging] = useState({ page: 0, pageSize: 10 });
  const [sort, setSort] = useState([]),
    [picked, setPicked] = useState([]),
    [note, setNote] = useState(""),
    [tick, setTick] = useState(0);
  const done = (text) => () => {
    setNote(text);
    setTick((t) => t + 1);
  };
  useEffect(() => {
    api(
      `people?page=${paging.page + 1}&size=${paging.pageSize}` +
        (sort[0] ? `&sort=${sort[0].field}&order=${sort[0].sort}` : ""),
    ).then(setData);
  }, [paging, sort, tick]);
  const columns = [
    { field: "name", headerName: "Name", width: 420, editable: true },
    { field: "role", headerName: "Role" },
    { field: "city", headerName: "City" },
    {
      field: "actions",
      type: "actions",
      getActions: ({ id }) => [
        <GridActionsCellItem
          label="Delete"
          icon={
            <SvgIcon>
              <path d="M6 7h12v14H6zM5 4h14v2H5z" />
            </SvgIcon>
          }
          onClick={() => api("people/" + id, "DELETE").then(done("Person deleted"))}
        />,
      ],
    },
  ];
  return (
    <LocalizationProvider dateAdapter={AdapterDayjs}>
      <Stack
        component="form"
        direction="row"
        spacing={1}
        onSubmit={(e) => {
          e.preventDefault();
          api("people", "POST", { ...f, start: f.start?.format("YYYY-MM-DD") }).then(done("Person added"));
        }}
      >
        <TextField label="Full name" required value={f.name} onChange={(e) => set({ name: e.target.value })} />
        <Autocomplete
          sx={{ width: 180 }}
          options={["Bergen", "Berlin", "Bern", "Lisbon", "Oslo"]}
          value={f.city}
          onChange={(_, city) => set({ city })}
          renderInput={(p) => <TextField {...p} label="City" />}
        />
        <Autocomplete
          multiple
          sx={{ width: 240 }}
          options={["Go", "Java", "JavaScript", "Rust"]}
          value={f.skills}
          onChange={(_, skills) => set({ skills })}
          renderInput={(p) => <TextField {...p} label="Skills" />}
        />
        <FormControl sx={{ width: 130 }}>
          <InputLabel id="role-label">Role</InputLabel>
          <Select
            labelId="role-label"
            id="role"
            label="Role"
            value={f.role}
            onChange={(e) => set({ role: e.target.value })}
          >
            {["Viewer", "Editor", "Admin"].map((r) => (
              <MenuItem key={r} value={r}>
                {r}
              </MenuItem>
            ))}
          </Select>
        </FormControl>
        <DatePicker
          label="Start date"
          referenceDate={dayjs("2027-03-01")}
          value={f.start}
          onChange={(start) => set({ start })}
        />
        <FormControlLabel
          label="Active"
          control={<Switch checked={f.active} onChange={(e) => set({ active: e.target.checked })} />}
        />
        <Button type="submit" variant="contained">
          Add person
        </Button>
      </Stack>
      <Button
        disabled={!picked.length}
        onClick={() => api("events", "POST", { kind: "invite", ids: picked }).then(done("Invitations sent"))}
      >
        Invite selected
      </Button>
      <div style={{ height: 640 }}>
        <DataGrid
          rows={data.items}
          rowCount={data.total}
          columns={columns}
          checkboxSelection
          disableRowSelectionOnClick
          paginationMode="server"
          paginationModel={paging}
          onPaginationModelChange={setPaging}
          pageSizeOptions={[10, 25, 100]}
          sortingMode="server"
          onSortModelChange={setSort}
          onRowSelectionModelChange={(m) => setPicked([...m.ids])}
          processRowUpdate={(row) => api("people/" + row.id, "PATCH", { name: row.name })}
        />
      </div>
      <Snackbar open={!!note} message={note} autoHideDuration={4000} onClose={() => setNote("")} />
    </LocalizationProvider>
  );
}
